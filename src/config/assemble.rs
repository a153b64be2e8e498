//! Following module calls from the root, to make the tree.

use super::{
    Access, Config, Early, Module, ModuleCall, ModuleId, ModuleNode, Snapshot, Variables, decode,
    links,
};
use crate::addr::{InstanceKey, ModuleAddr};
use crate::collections::{Map, Set};
use crate::diag::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::eval::Environment;
use std::sync::Arc;

/// A few files that each call the next twice make an enormous tree. This is how many more places in the
/// tree there may be than there are `module` blocks.
const MAX_REPEATED_CALLS: usize = 100_000;

/// A `module` block at one place in the tree.
#[cfg_attr(not(feature = "hcl"), allow(dead_code))]
pub(super) struct CallSite<'a> {
    /// The path of calls, such as "network.subnets".
    pub key: &'a str,
    pub call: &'a ModuleCall,
    pub caller: &'a Early<'a>,
    pub caller_dir: &'a str,
}

/// Where modules come from.
pub(super) trait Folders {
    fn locate(&mut self, site: &CallSite<'_>) -> Result<String, Diagnostics>;
    fn files(&mut self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics>;
    /// Adds what the tree of calls does not show: the addresses of packages, and any files from memory.
    fn complete(&mut self, snapshot: &mut Snapshot, root: &Module);
}

impl Folders for Snapshot {
    fn locate(&mut self, site: &CallSite<'_>) -> Result<String, Diagnostics> {
        self.dirs.get(site.key).cloned().ok_or_else(|| {
let detail = "This configuration was not loaded from a folder, so it cannot call modules on disk.";
Code::ModuleNotInstalled.error("Module not available").with_detail(detail).into()
})
    }

    fn files(&mut self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        let missing =
            || Diagnostic::error(format!("The files of the module in {folder} are missing")).into();
        self.files.get(folder).cloned().ok_or_else(missing)
    }

    fn complete(&mut self, snapshot: &mut Snapshot, _: &Module) {
        snapshot.packages = self.packages.take();
        snapshot.memory = self.memory.take();
    }
}

pub(super) fn assemble(
    folders: &mut dyn Folders,
    variables: &Variables,
    workspace: Option<&str>,
    access: &Access,
    env: &Environment,
) -> Result<Config, Diagnostics> {
    let mut tree = Assembler {
        folders,
        env,
        nodes: Vec::new(),
        decoded: Map::default(),
        written_calls: 0,
        snapshot: Snapshot::default(),
        diagnostics: Diagnostics::new(),
    };
    let root = tree.decode(Snapshot::ROOT, None).module;
    let place = Place { key: "", folder: Snapshot::ROOT, caller: None, restricted_by: None };
    let scope = Early::root(&root, Some(variables), env).in_workspace(workspace);
    if let Err(too_many) = tree.add(&place, ModuleAddr::ROOT, None, &root, &scope) {
        return Err(too_many.into());
    }
    // A module that is called twice would say everything twice.
    #[expect(clippy::mutable_key_type, reason = "a source's cached line starts are not hashed")]
    let mut seen = Set::default();
    let (mut errors, warnings): (Diagnostics, Diagnostics) = tree
        .diagnostics
        .into_iter()
        .filter(|found| seen.insert(found.clone()))
        .map(|found| found.or_code(Code::InvalidConfig))
        .partition(Diagnostic::is_error);
    if !errors.is_empty() {
        errors.extend(warnings);
        return Err(errors);
    }
    tree.folders.complete(&mut tree.snapshot, &root);
    let config = Config::new(tree.nodes, tree.snapshot, access.clone(), warnings);
    let mut errors = links::check_targets(&config);
    if let Some(confinement) = &access.confinement {
        errors.extend(config.check_blocks(confinement));
    }
    errors.or_ok(config)
}

struct Assembler<'a> {
    folders: &'a mut dyn Folders,
    env: &'a Environment,
    nodes: Vec<ModuleNode>,
    decoded: Map<String, Decoded>,
    written_calls: usize,
    snapshot: Snapshot,
    diagnostics: Diagnostics,
}

#[derive(Clone)]
struct Decoded {
    module: Arc<Module>,
    is_sound: bool,
}

/// A module on the way from the root to the one being added.
struct Place<'a> {
    key: &'a str,
    folder: &'a str,
    caller: Option<&'a Place<'a>>,
    /// The enclosing call that is repeated or has `depends_on`, under which no provider may be configured.
    restricted_by: Option<&'a Span>,
}

impl Place<'_> {
    /// Whether this module, or one that leads to it, is the one in `folder`.
    fn is_within(&self, folder: &str) -> bool {
        std::iter::successors(Some(self), |place| place.caller).any(|place| place.folder == folder)
    }
}

impl Assembler<'_> {
    fn decode(&mut self, folder: &str, call: Option<&ModuleCall>) -> Decoded {
        if let Some(decoded) = self.decoded.get(folder) {
            return decoded.clone();
        }
        let (module, diagnostics) = match (self.folders.files(folder), call) {
            (Ok(files), _) => {
                let decoded = decode::module(&files, call.is_none(), self.env);
                self.snapshot.files.insert(folder.into(), files);
                decoded
            }
            (Err(errors), Some(call)) => {
                (Module::default(), errors.map(|error| error.at(&call.source_expr.span)))
            }
            (Err(errors), None) => (Module::default(), errors),
        };
        self.written_calls += module.calls.len();
        let decoded = Decoded { module: Arc::new(module), is_sound: !diagnostics.has_errors() };
        self.diagnostics.extend(diagnostics);
        self.decoded.insert(folder.into(), decoded.clone());
        decoded
    }

    /// Adds a module and all that it calls. Fails only if the tree has grown too large to go on.
    fn add(
        &mut self,
        place: &Place<'_>,
        path: ModuleAddr,
        parent: Option<(ModuleId, usize)>,
        module: &Arc<Module>,
        scope: &Early<'_>,
    ) -> Result<ModuleId, Diagnostic> {
        let id = ModuleId(self.nodes.len());
        let dir = Snapshot::dir_of(place.folder);
        self.snapshot.dirs.insert(place.key.into(), place.folder.into());
        let children = Vec::with_capacity(module.calls.len());
        self.nodes.push(ModuleNode {
            path: path.clone(),
            parent,
            children,
            dir: dir.into(),
            module: module.clone(),
        });
        for (position, (name, call)) in module.calls.iter().enumerate() {
            self.check_size(&path).map_err(|error| error.at(&call.span))?;
            let key = if place.key.is_empty() {
                name.to_string()
            } else {
                format!("{}.{name}", place.key)
            };
            let site = CallSite { key: &key, call, caller: scope, caller_dir: dir };
            let Some(folder) = self.locate(&site, place) else { continue };
            let Decoded { module: callee, is_sound } = self.decode(&folder, Some(call));
            let restricted_by =
                place.restricted_by.or_else(|| links::forbids_provider_blocks(call));
            if is_sound {
                links::check_call(module, call, &callee, restricted_by, &mut self.diagnostics);
            }
            let child = self.add(
                &Place { key: &key, folder: &folder, caller: Some(place), restricted_by },
                path.child(name.clone(), InstanceKey::None),
                Some((id, position)),
                &callee,
                &scope.callee(call, &callee, Snapshot::dir_of(&folder)),
            )?;
            self.nodes[id.0].children.push(child);
        }
        Ok(id)
    }

    fn check_size(&self, caller: &ModuleAddr) -> Result<(), Diagnostic> {
        let limits = &self.env.limits;
        let most = limits.instances.min(self.written_calls + MAX_REPEATED_CALLS);
        if caller.steps().len() >= limits.module_depth() {
            Err(Code::LimitExceeded.error("Modules are nested too deeply").with_detail(format!(
                "The limit on the depth of module calls is {}.",
                limits.module_depth()
            )))
        } else if self.nodes.len() > most {
            Err(Code::LimitExceeded.error("Too many module calls").with_detail(format!(
                "With the calls inside called modules, there are more than {most}."
            )))
        } else {
            Ok(())
        }
    }

    fn locate(&mut self, site: &CallSite<'_>, caller: &Place<'_>) -> Option<String> {
        let errors = match self.folders.locate(site) {
            Ok(folder) if !caller.is_within(&folder) => return Some(folder),
            Ok(folder) => {
                let detail =
                    format!("The module in {folder:?} calls itself, directly or through others.");
                Code::Cycle.error("Recursive module call").with_detail(detail).into()
            }
            Err(errors) => errors,
        };
        self.diagnostics.extend(errors.map(|error| error.at(&site.call.source_expr.span)));
        None
    }
}
