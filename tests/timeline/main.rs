//! The timeline page, as text and in a browser.
#![cfg(feature = "sim")]

use expect_test::expect;
use opgraph::provider::sim::{Cloud, Fault};
use opgraph::{ApplyOptions, Config, Engine, PlanOptions};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const HOSTILE_KEY: &str = "</script><script>document.title = 'ran'</script><!--";

/// Applies with two calls at once, on a cloud that cannot create `broken`.
async fn timeline(config: &str) -> String {
    let cloud = Cloud::new();
    cloud.inject(Fault::Create, "broken");
    let engine = Engine::new().provider("sim", cloud).parallelism(2);
    let plan = engine.plan(&Config::parse(config).unwrap(), PlanOptions::new()).await.unwrap();
    let report = match engine.apply(&plan, ApplyOptions::new()).await {
        Ok(report) => report,
        Err(error) => error.report().expect("the apply should have begun").clone(),
    };
    let mut page = Vec::new();
    report.write_timeline(&mut page).unwrap();
    String::from_utf8(page).unwrap()
}

fn stack(workers: usize) -> String {
    format!(
        r#"
        resource "sim_object" "network" {{
          name     = "network"
          value    = sensitive("hunter2")
          delay_ms = 1000
        }}
        resource "sim_object" "worker" {{
          count    = {workers}
          name     = "worker${{count.index}}"
          uses     = [sim_object.network.id]
          delay_ms = 200
        }}
        resource "sim_object" "broken" {{
          for_each = toset(["{HOSTILE_KEY}"])
          name     = "broken"
          delay_ms = 500
        }}
        resource "sim_object" "user" {{
          name       = "user"
          depends_on = [sim_object.broken]
        }}"#
    )
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).expect(start).0
}

#[tokio::test(start_paused = true)]
async fn the_page_holds_addresses_and_times_and_nothing_else() {
    let page = timeline(&stack(1)).await;
    let data = between(&page, r#"type="application/json">"#, "</script>");
    expect![[r#"
        {"elapsed":1200000,"calls":[
        {"activity":"create","status":"failed","address":"sim_object.broken[\"\u003c/script\u003e\u003cscript\u003edocument.title = 'ran'\u003c/script\u003e\u003c!--\"]","ready":0,"started":0,"ended":500000,"critical":false},
        {"activity":"create","status":"skipped","address":"sim_object.user","because":"sim_object.broken[\"\u003c/script\u003e\u003cscript\u003edocument.title = 'ran'\u003c/script\u003e\u003c!--\"]"},
        {"activity":"create","status":"succeeded","address":"sim_object.network","ready":0,"started":0,"ended":1000000,"critical":true},
        {"activity":"create","status":"succeeded","address":"sim_object.worker[0]","ready":1000000,"started":1000000,"ended":1200000,"critical":true}]}"#]].assert_eq(&data.replace("{\"activity", "\n{\"activity"));
    serde_json::from_str::<serde_json::Value>(data).unwrap();
    assert!(!page.contains("hunter2"));
    assert_eq!(page.matches("<script").count(), 2);
    assert!(
        page.contains("default-src 'none'") && !page.contains("unsafe-") && !page.contains("://")
    );
}

/// Uses the page in a frame as a person would, and writes down what it sees.
const DRIVER: &str = r#"<!doctype html><meta charset="utf-8">
<iframe src="timeline.html" width="1200" height="640"></iframe><pre></pre>
<script>onload = () => {
  const frame = frames[0], page = frame.document, get = (selector) => page.querySelector(selector);
  const say = (...words) => document.querySelector("pre").append(words.join(" ") + "\n");
  const rows = () => [...page.querySelectorAll(".row")];
  const text = (row) => [...row.querySelectorAll("span")].map((span) => span.textContent).join(" | ");
  const set = (id, value) => { get(id).value = value; get(id).dispatchEvent(new Event("input", { bubbles: true })); };
  const point = (target, type, clientX) => target.dispatchEvent(new PointerEvent(type, { clientX, clientY: 300 }));

  say(get('#summary').textContent, get('#waiting').textContent + ",", get('#running').textContent);
  say("few rows exist:", rows().length > 10 && rows().length < 50);
  get('#scroller').scrollTop = 1e9;
  get('#scroller').dispatchEvent(new Event("scroll"));
  say("last:", text(rows().at(-1)));
  set('#show', "trouble");
  rows().forEach((row) => say("trouble:", text(row)));
  set('#show', "critical");
  say("critical:", get('#count').textContent, "/", text(rows()[0]));
  set('#show', "all");
  set('#filter', "CREATE worker[777]");
  say("filtered:", get('#count').textContent, "/", text(rows()[0]));
  say("parts:", ...[...rows()[0].querySelectorAll("i")].map((part) => `${part.className}=${part.offsetWidth > 0}`));
  point(rows()[0], "pointermove", 600);
  say(get('#detail').innerText);
  set('#filter', "");
  const chart = get('#chart').getBoundingClientRect();
  point(get('#chart'), "pointerdown", chart.right - chart.width / 100);
  point(frame, "pointerup", chart.right);
  say("zoomed:", /^1\d\d of/.test(get('#count').textContent), get('#axis span').textContent);
  get('#reset').click();
  say("reset:", get('#count').textContent === "", "title:", page.title);
};</script>"#;

#[tokio::test(start_paused = true)]
#[ignore = "needs chromium on PATH"]
async fn ten_thousand_calls_can_be_explored_in_a_browser() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("timeline.html"), timeline(&stack(9_997)).await).unwrap();
    std::fs::write(dir.path().join("driver.html"), DRIVER).unwrap();
    let is_root = dir.path().metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--enable-logging=stderr",
        ])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", dir.path().join("profile").display()))
        .arg(format!("file://{}", dir.path().join("driver.html").display()))
        .output()
        .expect("chromium should start");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !log.contains("CONSOLE"), "{log}");
    let seen = String::from_utf8(output.stdout).unwrap().replace("&lt;", "<").replace("&gt;", ">");
    expect![[r#"
        10,000 calls in 16 min 41 s: 9,998 succeeded, 1 failed, 1 skipped. The critical path has 2 calls, which ran for 1.2 s and waited on limits for 16 min 40 s. up to 9,995 waiting on a limit, up to 2 under way
        few rows exist: true
        last: create | sim_object.user | skipped, because sim_object.broken["</script><script>document.title = 'ran'</script><!--"] failed
        trouble: create | sim_object.broken["</script><script>document.title = 'ran'</script><!--"] | failed after 500 ms
        trouble: create | sim_object.user | skipped, because sim_object.broken["</script><script>document.title = 'ran'</script><!--"] failed
        critical: 2 of 10,000 calls / create | sim_object.network | 1 s
        filtered: 1 of 10,000 calls / create | sim_object.worker[777] | 200 ms
        parts: dependencies=true limit=true run succeeded=true
        create sim_object.worker[777]
        succeeded
        waited on dependencies for 1 s
        waited on a limit for 77.6 s
        ran for 200 ms, from 78.6 s to 78.8 s
        zoomed: true 16 min 32 s
        reset: true title: Apply timeline
    "#]].assert_eq(between(&seen, "<pre>", "</pre>"));
}
