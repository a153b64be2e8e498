//! A stack on the simulated cloud, and ways to look at what happened to it.

use opgraph::Config;

/// Loads a root module. Each `--- NAME` line starts a module that can be called as `./NAME`.
pub fn config(text: &str) -> Config {
    let mut parts = text.split("--- ");
    let root = parts.next().unwrap();
    if root.len() == text.len() {
        return Config::parse(root).unwrap_or_else(|errors| panic!("{errors}"));
    }
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("main.tf"), root).unwrap();
    for (name, module) in parts.map(|part| part.split_once('\n').unwrap()) {
        std::fs::create_dir(dir.path().join(name)).unwrap();
        std::fs::write(dir.path().join(name).join("main.tf"), module).unwrap();
    }
    Config::load(dir.path()).unwrap_or_else(|errors| panic!("{errors}"))
}
