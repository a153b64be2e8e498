//! A cloud that keeps its own record in a folder, and its plugin, which is this test program run again.

use opgraph::provider::plugin::{ServeOptions, serve};
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Schema};
use opgraph::{Type, Value};
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

static THIS_PROCESS: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().to_string());

/// An object is a file named by its id, `NAME~UUID`. Nothing keeps two from having one name.
#[derive(Clone)]
pub struct Cloud(PathBuf);

impl Cloud {
    pub fn create(dir: PathBuf) -> Self {
        for part in ["live", "deleted", "gates", "makers", "processes"] {
            fs::create_dir_all(dir.join(part)).unwrap();
        }
        Self(dir)
    }

    pub fn provider(&self) -> SimpleProvider {
        SimpleProvider::new().resource("record_object", self.clone())
    }

    /// Writes the plugin's program into a folder.
    pub fn write_plugin(&self, dir: &Path) {
        // The test harness has standard output, so the handshake gets there as descriptor 3.
        let script = format!(
            "#!/bin/sh\nRECORD_CLOUD='{}' exec '{}' --exact cloud::the_record_tells_two_objects_of_one_name_apart 3>&1 >/dev/null\n",
            self.0.display(),
            std::env::current_exe().unwrap().display()
        );
        fs::create_dir_all(dir).unwrap();
        let program = dir.join("terraform-provider-record");
        fs::write(&program, script).unwrap();
        fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Until it is opened, a create of this name makes its object and does not answer.
    pub fn close_gate(&self, name: &str) {
        fs::write(self.0.join("gates").join(name), "").unwrap();
    }

    pub fn open_gate(&self, name: &str) {
        fs::remove_file(self.0.join("gates").join(name)).unwrap();
    }

    pub fn live(&self) -> BTreeSet<String> {
        self.list("live")
    }

    pub fn deleted(&self) -> BTreeSet<String> {
        self.list("deleted")
    }

    /// Every process of the plugin that has been started.
    pub fn processes(&self) -> BTreeSet<String> {
        self.list("processes")
    }

    /// Those that have made an object.
    pub fn makers(&self) -> BTreeSet<String> {
        self.list("makers")
    }

    /// The names of the live objects in order, each as often as it exists.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.live().iter().map(|id| name_in(id).to_owned()).collect();
        names.sort();
        names
    }

    pub fn id_of(&self, name: &str) -> Option<String> {
        self.live().into_iter().find(|id| name_in(id) == name)
    }

    /// What the object was given as its `uses`.
    pub fn used_by(&self, name: &str) -> String {
        fs::read_to_string(self.path(&self.id_of(name).unwrap())).unwrap()
    }

    pub fn remove(&self, id: &str) {
        fs::rename(self.path(id), self.0.join("deleted").join(id)).unwrap();
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join("live").join(id)
    }

    fn list(&self, part: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.0.join(part)).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

pub fn name_in(id: &str) -> &str {
    id.split('~').next().unwrap()
}

fn text<'a>(object: &'a Value, attribute: &str) -> &'a str {
    object.get(attribute).and_then(Value::as_str).unwrap_or_default()
}

impl Resource for Cloud {
    fn schema(&self) -> Schema {
        Schema::new()
            .attribute("id", Attribute::computed(Type::String))
            .attribute("name", Attribute::required(Type::String).forces_replacement())
            .attribute("uses", Attribute::optional(Type::String))
            .attribute("password", Attribute::optional(Type::String).sensitive())
            .attribute("milliseconds", Attribute::optional(Type::Number))
            .attribute("error", Attribute::optional(Type::String))
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        if !text(&planned, "error").is_empty() {
            return Err(Failure::new(text(&planned, "error")));
        }
        let name = text(&planned, "name");
        let id = format!("{name}~{}", uuid::Uuid::new_v4());
        fs::write(self.path(&id), text(&planned, "uses"))?;
        fs::write(self.0.join("makers").join(&*THIS_PROCESS), "")?;
        let latency = planned.get("milliseconds").and_then(Value::as_i64).unwrap_or(0);
        tokio::time::sleep(Duration::from_millis(latency.unsigned_abs())).await;
        while self.0.join("gates").join(name).exists() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(planned.with("id", id))
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(self.path(text(&prior, "id")).is_file().then_some(prior))
    }

    async fn update(&self, _: &(), _prior: Value, planned: Value) -> Result<Value, Failure> {
        fs::write(self.path(text(&planned, "id")), text(&planned, "uses"))?;
        Ok(planned)
    }

    async fn delete(&self, _: &(), prior: Value) -> Result<(), Failure> {
        self.remove(text(&prior, "id"));
        Ok(())
    }

    fn import(&self, id: &str) -> Result<Value, Failure> {
        Ok(self.schema().empty_value().with("id", id).with("name", name_in(id)))
    }
}

/// Also the plugin's entry point.
#[tokio::test]
async fn the_record_tells_two_objects_of_one_name_apart() {
    if let Some(dir) = std::env::var_os("RECORD_CLOUD") {
        let cloud = Cloud(dir.into());
        fs::write(cloud.0.join("processes").join(&*THIS_PROCESS), "").unwrap();
        let handshake = fs::File::options().append(true).open("/dev/fd/3").unwrap();
        let options = ServeOptions::new(std::env::vars_os());
        return serve(&cloud.provider(), options, handshake).await.unwrap();
    }
    let dir = tempfile::tempdir().unwrap();
    let cloud = Cloud::create(dir.path().into());
    for _ in 0..2 {
        let planned = cloud.schema().empty_value().with("name", "twin");
        Resource::create(&cloud, &(), planned).await.unwrap();
    }
    assert_eq!(cloud.names(), ["twin", "twin"]);
}
