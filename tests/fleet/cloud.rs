//! A cloud whose objects are files, and its provider plugin, which is this test program run again.

use opgraph::provider::plugin::{ServeOptions, serve};
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Schema};
use opgraph::{Type, Value};
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The number of objects in [`STACK`].
pub const STACK_SIZE: usize = 9;

/// Three tiers, each of which uses the one before. A new `revision` replaces every object: the first tier
/// by creating first, and the others by deleting first.
pub const STACK: &str = r#"
variable "revision" { default = "1" }

resource "folder_object" "base" {
  count    = 4
  name     = "${terraform.workspace} folder_object.base[${count.index}]"
  revision = var.revision
  lifecycle { create_before_destroy = true }
}

resource "folder_object" "middle" {
  count = 4
  name  = "${terraform.workspace} folder_object.middle[${count.index}]"
  uses  = folder_object.base[count.index].id
  gate  = "middle"
}

resource "folder_object" "top" {
  name = "${terraform.workspace} folder_object.top"
  uses = join(",", folder_object.middle[*].id)
  gate = "top"
}
"#;

/// An object's id is its file's name: `WORKSPACE ADDRESS UUID`. Nothing stops two from having one address.
pub struct Cloud(PathBuf);

impl Cloud {
    pub fn create_in(dir: &Path) -> Self {
        let cloud = Self(dir.join("cloud"));
        let package = format!("mirror/registry.opentofu.org/hashicorp/folder/1.0.0/{}", platform());
        for part in ["live", "deleted", "gates", &package] {
            fs::create_dir_all(cloud.0.join(part)).unwrap();
        }
        // The harness writes to standard output, so the handshake takes another way there.
        let script = format!(
            "#!/bin/sh\nFOLDER_CLOUD='{}' exec '{}' --exact cloud::objects_outlive_their_provider 3>&1 >/dev/null\n",
            cloud.0.display(),
            std::env::current_exe().unwrap().display()
        );
        let plugin = cloud.0.join(package).join("terraform-provider-folder");
        fs::write(&plugin, script).unwrap();
        fs::set_permissions(plugin, PermissionsExt::from_mode(0o755)).unwrap();
        cloud
    }

    /// For `init -plugin-dir`.
    pub fn mirror(&self) -> PathBuf {
        self.0.join("mirror")
    }

    /// Until the gate is opened, a create that names it makes its object and then does not answer.
    pub fn close_gate(&self, gate: &str) {
        fs::write(self.0.join("gates").join(gate), "").unwrap();
    }

    pub fn open_gate(&self, gate: &str) {
        fs::remove_file(self.0.join("gates").join(gate)).unwrap();
    }

    pub fn live(&self) -> BTreeSet<String> {
        self.list("live")
    }

    pub fn deleted(&self) -> BTreeSet<String> {
        self.list("deleted")
    }

    /// How many creates and deletes have taken effect.
    pub fn changes(&self) -> usize {
        self.deleted().len() * 2 + self.live().len()
    }

    /// The ids that a live object was given when it was made.
    pub fn used_by(&self, id: &str) -> Vec<String> {
        let uses = fs::read_to_string(self.path(id)).unwrap();
        uses.split_terminator(',').map(str::to_owned).collect()
    }

    pub fn remove(&self, id: &str) -> std::io::Result<()> {
        fs::rename(self.path(id), self.0.join("deleted").join(id))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join("live").join(id)
    }

    fn list(&self, part: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.0.join(part)).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

/// The address of the instance that an object was made for.
pub fn address_of(id: &str) -> &str {
    id.rsplit(' ').nth(1).unwrap()
}

fn platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    format!(
        "{os}_{}",
        std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64")
    )
}

fn text<'a>(object: &'a Value, attribute: &str) -> Option<&'a str> {
    object.get(attribute)?.as_str()
}

fn id(object: &Value) -> &str {
    text(object, "id").unwrap()
}

impl Resource for Cloud {
    fn schema(&self) -> Schema {
        let argument = || Attribute::optional(Type::String).forces_replacement();
        let schema = Schema::new().attribute("id", Attribute::computed(Type::String));
        ["name", "revision", "uses", "gate"]
            .iter()
            .fold(schema, |schema, name| schema.attribute(name, argument()))
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        let id = format!("{} {}", text(&planned, "name").unwrap(), uuid::Uuid::new_v4());
        fs::write(self.path(&id), text(&planned, "uses").unwrap_or_default())?;
        while text(&planned, "gate").is_some_and(|gate| self.0.join("gates").join(gate).exists()) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(planned.with("id", id))
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(fs::exists(self.path(id(&prior)))?.then_some(prior))
    }

    async fn update(&self, _: &(), _prior: Value, _planned: Value) -> Result<Value, Failure> {
        Err(Failure::new("Every argument forces replacement"))
    }

    async fn delete(&self, _: &(), prior: Value) -> Result<(), Failure> {
        Ok(self.remove(id(&prior))?)
    }
}

#[tokio::test]
async fn objects_outlive_their_provider() {
    if let Some(dir) = std::env::var_os("FOLDER_CLOUD") {
        let provider = SimpleProvider::new().resource("folder_object", Cloud(dir.into()));
        let handshake = fs::File::options().append(true).open("/dev/fd/3").unwrap();
        return serve(&provider, ServeOptions::new(std::env::vars_os()), handshake).await.unwrap();
    }
    let site = crate::site::Site::without_server();
    let folder = site.initialized_folder();
    folder.opgraph("apply -auto-approve").succeeds();
    folder.opgraph("plan -detailed-exitcode").succeeds();
    assert_eq!((site.cloud.live().len(), site.cloud.live()), (STACK_SIZE, folder.tracked()));
}
