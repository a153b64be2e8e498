//! How the command's cost grows with its input: `cargo bench --bench growth -- [NAME]`.
//!
//! | Name | What it runs | Target |
//! |---|---|---|
//! | `shapes` | each shape at 500 and at 5,000 instances | at most 15 times the CPU and the memory |
//! | `bounds` | large input that must be accepted, and some that must be refused | quick, and small |
//! | `saved` | a plan that replaces 100,000 blocks, saved and loaded | a quarter more memory than planning |

mod support;

use support::command::{Cost, Folder, Result, opgraph};

const EXPRESSIONS: [&str; 12] = [
    r#"(count.index >= 0 ? local.map : {})["k${count.index}"].name"#,
    "element(count.index >= 0 ? terraform_data.a[*].id : [], count.index)",
    r#"element(concat(terraform_data.a[*].id, [""]), count.index)"#,
    "tolist(local.set)[count.index]",
    "sort(keys(local.map))[count.index]",
    r#"merge(local.map, { z = 1 })["k${count.index}"].name"#,
    "[for key, it in local.map : upper(it.name)][count.index]",
    "element(flatten([terraform_data.a.*.id, [terraform_data.a.*.id]]), count.index)",
    r#"contains(local.set, "k${count.index}")"#,
    r#"index(keys(local.map), "k${count.index}")"#,
    "element(local.secrets, count.index)",
    r#"lookup(zipmap(keys(local.map), terraform_data.a[*].id), "k${count.index}", "")"#,
];

/// Writes a folder and prepares it, and gives the arguments to measure.
type Shape = fn(&Folder, usize) -> Result<&'static str>;

const SHAPES: [(&str, Shape); 9] = [
    ("one map for a typed variable of each module instance", typed_input),
    ("a file that each instance decodes, in the plan", decoded_file),
    ("a set of unknown strings", unknown_set),
    ("an ignore_changes entry for each key", ignored_keys),
    ("a moved block for each module instance", moved_modules),
    ("undeclared variables and locals", undeclared),
    ("values for undeclared variables", undeclared_values),
    ("a -target for each block", targets),
    ("provider instances, a twentieth as many", provider_instances),
];

fn main() -> Result {
    if !support::is_measuring() {
        return Ok(());
    }
    match support::arguments().first().map_or("shapes", String::as_str) {
        "shapes" => shapes(),
        "bounds" => bounds(),
        "saved" => saved(),
        _ => Err("usage: cargo bench --bench growth -- shapes|bounds|saved".into()),
    }
}

fn shapes() -> Result {
    println!("{:>18} {:>18} {:>13}", "CPU seconds", "MiB", "ratios");
    for expression in EXPRESSIONS {
        compare(expression, |folder, size| {
            let blocks = block("a", &format!("count = {size}"))
                + &block("b", &format!("count = {size}\ninput = {expression}"));
            folder.write("main.tf", &(locals(size) + &blocks))?;
            Ok("apply -auto-approve")
        })?;
    }
    SHAPES.into_iter().try_for_each(|(name, shape)| compare(name, shape))
}

fn compare(name: &str, shape: impl Fn(&Folder, usize) -> Result<&'static str>) -> Result {
    let measure = |size| -> Result<Cost> {
        let folder = Folder::new()?;
        let arguments = shape(&folder, size)?;
        // Only `validate` is meant to fail.
        if arguments == "validate" {
            folder.try_run(&opgraph(), arguments)
        } else {
            folder.run(&opgraph(), arguments)
        }
    };
    let (small, large) = (measure(500)?, measure(5000)?);
    println!(
        "{:>9.3}{:>9.3} {:>9.0}{:>9.0} {:>7.1}{:>6.1}  {name}",
        small.cpu_seconds,
        large.cpu_seconds,
        small.mebibytes,
        large.mebibytes,
        large.cpu_seconds / small.cpu_seconds,
        large.mebibytes / small.mebibytes,
    );
    Ok(())
}

fn block(name: &str, arguments: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{arguments}\n}}\n")
}

fn each(size: usize, line: impl Fn(usize) -> String) -> String {
    (0..size).map(line).collect()
}

/// `range` gives at most 1,024 numbers.
fn locals(size: usize) -> String {
    format!(
        r#"locals {{
          numbers = flatten([for a in range({size} / 100) : [for b in range(100) : a * 100 + b]])
          map     = {{ for n in local.numbers : "k${{n}}" => {{ name = "k${{n}}", tags = {{ a = "x" }} }} }}
          set     = toset(keys(local.map))
          secrets = [for n in local.numbers : sensitive(n)]
        }}
        "#
    )
}

fn typed_input(folder: &Folder, size: usize) -> Result<&'static str> {
    let ty = "map(object({ name = string, tags = map(string), size = optional(number, 1) }))";
    let check = "validation {\ncondition = alltrue([for it in var.all : it.size > 0])\nerror_message = \"No.\"\n}";
    folder.write("m/main.tf", &format!("variable \"all\" {{\ntype = {ty}\n{check}\n}}"))?;
    let call = "module \"m\" {\nsource = \"./m\"\nfor_each = local.map\nall = local.map\n}";
    folder.write("main.tf", &(locals(size) + call))?;
    Ok("apply -auto-approve")
}

fn decoded_file(folder: &Folder, size: usize) -> Result<&'static str> {
    folder.write("hosts.yaml", &each(size, |n| format!("- name: host{n}\n")))?;
    let input = "input = yamldecode(file(\"hosts.yaml\"))[count.index].name";
    folder.write("main.tf", &block("a", &format!("count = {size}\n{input}")))?;
    Ok("plan")
}

fn unknown_set(folder: &Folder, size: usize) -> Result<&'static str> {
    let set = r#"toset(concat(terraform_data.a[*].id, [for n, a in terraform_data.a : "h${n}-${a.id}"]))"#;
    let prefixed = r#"toset([for n, a in terraform_data.a : "h${n}-${a.id}"])"#;
    let blocks = block("a", &format!("count = {size}"))
        + &block("b", &format!("input = {set}\ntriggers_replace = {prefixed}"));
    folder.write("main.tf", &blocks)?;
    Ok("apply -auto-approve")
}

fn ignored_keys(folder: &Folder, size: usize) -> Result<&'static str> {
    let ignored = each(size, |n| format!("input[\"k{n}\"],\n"));
    let text = |value: &str| {
        let input = format!("input = tomap({{ for key in local.set : key => \"{value}\" }})");
        locals(size)
            + &block("a", &format!("{input}\nlifecycle {{\nignore_changes = [{ignored}]\n}}"))
    };
    folder.write("main.tf", &text("old"))?;
    folder.run(&opgraph(), "apply -auto-approve")?;
    folder.write("main.tf", &text("new"))?;
    Ok("plan -detailed-exitcode")
}

fn moved_modules(folder: &Folder, size: usize) -> Result<&'static str> {
    folder.write("m/main.tf", &block("a", ""))?;
    let call = |repetition: &str| format!("module \"m\" {{\nsource = \"./m\"\n{repetition}\n}}\n");
    folder.write("main.tf", &call(&format!("count = {size}")))?;
    folder.run(&opgraph(), "apply -auto-approve")?;
    let moves =
        each(size, |n| format!("moved {{\nfrom = module.m[{n}]\nto = module.m[\"k{n}\"]\n}}\n"));
    folder.write("main.tf", &(locals(size) + &call("for_each = local.set") + &moves))?;
    Ok("plan")
}

fn undeclared(folder: &Folder, size: usize) -> Result<&'static str> {
    let line = |n| format!("variable \"v{n}\" {{}}\nlocals {{ l{n} = [var.w{n}, local.m{n}] }}\n");
    folder.write("main.tf", &each(size, line))?;
    Ok("validate")
}

fn undeclared_values(folder: &Folder, size: usize) -> Result<&'static str> {
    folder.write("main.tf", &each(size, |n| format!("variable \"v{n}\" {{ default = 1 }}\n")))?;
    folder.write("terraform.tfvars", &each(size, |n| format!("w{n} = 1\n")))?;
    Ok("plan")
}

fn targets(folder: &Folder, size: usize) -> Result<&'static str> {
    folder.write("main.tf", &each(size, |n| block(&format!("r{n}"), "")))?;
    folder.write("targets", &each(size, |n| format!("terraform_data.r{n}\n")))?;
    Ok("plan -target-file=targets")
}

/// This one needs the `null` provider, from wherever the CLI configuration says.
fn provider_instances(folder: &Folder, size: usize) -> Result<&'static str> {
    folder.write("main.tf", &support::provider_instances(size / 20))?;
    folder.run(&opgraph(), "init")?;
    Ok("plan")
}

fn bounds() -> Result {
    let report = |name: &str, folder: &Folder| -> Result {
        let cost = folder.try_run(&opgraph(), "plan")?;
        let verdict = if cost.has_succeeded { "accepted" } else { "refused" };
        println!("{verdict:<9}{:>7.2} s{:>6.0} MiB  {name}", cost.seconds, cost.mebibytes);
        Ok(())
    };
    let output = |value: &str| format!("output \"o\" {{ value = {value} }}\n");
    let folder = Folder::new()?;
    folder.write("main.tf", &output(&(each(1500, |n| format!("1 == {n} ? {n} : ")) + "0")))?;
    report("a chain of 1,500 conditionals", &folder)?;

    std::fs::File::create(folder.path().join("image"))?.set_len(300 << 20)?;
    folder.write("main.tf", &output("filesha256(\"image\")"))?;
    report("hashing a file of 300 MiB", &folder)?;

    let rows = "length([for a in range(3) : { for n in local.numbers : n => local.map }])";
    folder.write("main.tf", &(locals(1000) + &output(rows)))?;
    report("3,000 entries that share one map of 1,000 objects", &folder)?;

    let doubling = each(60, |n| format!("locals {{ l{} = [local.l{n}, local.l{n}] }}\n", n + 1));
    folder.write("main.tf", &format!("locals {{ l0 = 1 }}\n{doubling}{}", output("local.l60")))?;
    report("a value that doubles 60 times", &folder)?;

    let variable = "variable \"n\" { default = 10 }\n";
    folder.write("m12/main.tf", variable)?;
    let call = |to: &str, count: &str, n: &str| {
        format!("{variable}module \"a\" {{\nsource = \"{to}\"\ncount = {count}\nn = {n}\n}}\n")
    };
    let resource = "resource \"terraform_data\" \"n\" { input = 10 }\n";
    for (origin, count, n) in [
        ("a constant", "10", "0"),
        ("a variable", "var.n", "var.n"),
        ("a resource", "var.n", "terraform_data.n.input"),
    ] {
        folder.write("main.tf", &(call("./m1", count, n) + resource))?;
        for depth in 1..12 {
            let next = format!("../m{}", depth + 1);
            folder.write(&format!("m{depth}/main.tf"), &call(&next, count, "var.n"))?;
        }
        report(&format!("twelve nested modules whose count of 10 is from {origin}"), &folder)?;
    }
    Ok(())
}

fn saved() -> Result {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text =
        "variable \"v\" { default = 1 }\n".to_owned() + &block("r0", "triggers_replace = var.v");
    for n in 1..100_000 {
        let trigger = format!("triggers_replace = terraform_data.r{}.id", rng.usize(..n));
        text += &block(&format!("r{n}"), &trigger);
    }
    let folder = Folder::new()?;
    folder.write("main.tf", &text)?;
    folder.run(&opgraph(), "apply -auto-approve")?;
    let planning = folder.run(&opgraph(), "plan -var v=2")?;
    for arguments in ["plan -var v=2", "plan -var v=2 -out=saved", "show saved"] {
        let Cost { seconds, mebibytes, .. } = folder.run(&opgraph(), arguments)?;
        let ratio = mebibytes / planning.mebibytes;
        println!("{seconds:>6.2} s{mebibytes:>6.0} MiB{ratio:>6.2}  {arguments}");
    }
    Ok(())
}
