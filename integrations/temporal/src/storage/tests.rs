use super::archive::{Origin, pack, unpack};
use super::key::Key;
use super::{Answer, Bundle, Bytes, DocumentName, SavedPlan, Settings, Source};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
const NAME: &str = "fleet.web.plan.00000000-0000-4000-8000-000000000000";
const FIXTURE: &str = include_str!("../../tests/fixtures/document-1.json");

fn name(text: &str) -> DocumentName {
    text.to_owned().try_into().unwrap()
}

fn open(key: &str, label: &str, sealed: &str) -> Result<SavedPlan, String> {
    Key::from_hex(key).unwrap().open(&name(label), sealed.as_bytes())
}

fn saved_plan() -> SavedPlan {
    let pair = |name: &str, text: &str| vec![(name.to_owned(), text.to_owned())];
    let settings = Settings {
        dir: "envs/prod".into(),
        workspace: "web".into(),
        variable_files: pair("a.tfvars", "size = 2"),
        variables: pair("password", "swordfish"),
        backend_config: pair("schema_name", "web"),
        is_destroy: false,
        needs_fixed_path: true,
    };
    let bundle = Bundle { source: Source::Archive(Bytes(b"files".into())), settings };
    SavedPlan { bundle, plan: Bytes(b"plan".into()) }
}

#[test]
fn a_document_of_version_1_is_read() {
    let read = open(KEY, NAME, FIXTURE).unwrap();
    assert_eq!(serde_json::json!(read), serde_json::json!(saved_plan()));
    let answer: Answer = serde_json::from_str(r#"{"import_id": "i-1"}"#).unwrap();
    assert_eq!(answer.import_id.unwrap(), "i-1");
    let source = serde_json::from_str(r#"{"address": "git::file:///stacks"}"#).unwrap();
    assert!(matches!(source, Source::Address(_)));
}

#[test]
fn no_two_documents_have_one_nonce() {
    let key = Key::from_hex(KEY).unwrap();
    let [first, second] = [(); 2].map(|()| key.seal(&name(NAME), &saved_plan()).unwrap());
    assert_ne!(first, second);
    assert_eq!(key.open::<SavedPlan>(&name(NAME), &first).unwrap().plan.0, b"plan");
}

#[test]
fn a_document_that_is_foreign_moved_or_damaged_is_refused() {
    let refusal = |key: &str, label: &str, sealed: &str| open(key, label, sealed).err().unwrap();
    assert!(refusal(&KEY.replace('0', "f"), NAME, FIXTURE).contains("another key"));
    assert!(refusal(KEY, &NAME.replace("web", "app"), FIXTURE).contains("altered"));
    assert!(refusal(KEY, NAME, r#"{"version": 2}"#).contains("has version 2"));
    for end in 0..FIXTURE.trim_end().len() {
        assert_eq!(refusal(KEY, NAME, &FIXTURE[..end]), "is damaged");
    }
}

#[test]
fn a_submitted_folder_keeps_programs_and_what_links_lead_to_but_no_state() {
    let from = tempfile::tempdir().unwrap();
    let to = tempfile::tempdir().unwrap();
    let left_out =
        [".git/config", ".terraform/x", "terraform.tfstate", "m/terraform.tfstate.backup"];
    for path in ["m/hook.sh", ".terraform.lock.hcl"].iter().chain(&left_out) {
        let path = from.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "text").unwrap();
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    symlink("m", from.path().join("link")).unwrap();

    unpack(&pack(from.path(), Origin::Submitted).unwrap(), to.path()).unwrap();
    let copy = |path: &str| to.path().join(path);
    assert!(copy(".terraform.lock.hcl").is_file() && !copy("link").is_symlink());
    assert_ne!(copy("link/hook.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(left_out.iter().all(|path| !copy(path).exists()));
}

#[test]
fn a_folder_that_is_endless_or_too_large_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = || pack(dir.path(), Origin::Submitted).unwrap_err().to_string();
    symlink(".", dir.path().join("loop")).unwrap();
    assert!(refusal().contains("loop/loop"));
    fs::File::create(dir.path().join("large")).unwrap().set_len(1 << 30).unwrap();
    assert!(refusal().contains("128 MiB"));
}
