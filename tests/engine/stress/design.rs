//! A random configuration: its blocks, their edits, its text, and what follows from its references.

use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// What the `check` block looks up.
pub const STATUS: &str = "status";
/// The local name and the zone of a second provider, which the same cloud serves.
pub const FOREIGN: &str = "foreign";

const MODULE: &str = r#"--- part
terraform {
  required_providers { sim = { source = "hashicorp/sim" } }
}
variable "name" {}
variable "rev" {}
variable "value" {}
variable "uses" {}
resource "sim_object" "base" {
  name = "${var.name}-base"
  rev  = var.rev
  uses = var.uses
}
resource "sim_object" "top" {
  name  = "${var.name}-top"
  value = var.value
  uses  = [sim_object.base.id]
}
output "id" { value = sim_object.top.id }
"#;

/// The first letter of a block's name, and so of its objects' names.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Kind {
    Object = b'o',
    Firewall = b'f',
    Module = b'm',
    Lookup = b'd',
    Token = b't',
    Provider = b'p',
}

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Once,
    Count(usize),
    Each(usize),
}

/// How a block refers to an earlier one.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// In an argument that is updated in place.
    Uses,
    /// In an argument that forces replacement.
    Rev,
    Local,
    /// As `[0]`.
    First,
    DependsOn,
    /// A token, in a write-only argument or a provider's configuration.
    Secret,
    Provider,
}

pub struct Block {
    pub name: String,
    pub kind: Kind,
    pub links: BTreeMap<String, Link>,
    repeat: Repeat,
    create_first: bool,
    is_foreign: bool,
    rev: u32,
    value: u32,
}

impl Block {
    fn address(&self) -> String {
        let prefix = match self.kind {
            Kind::Object => "sim_object",
            Kind::Firewall => "sim_firewall",
            Kind::Module => "module",
            Kind::Lookup => "data.sim_lookup",
            Kind::Token => "ephemeral.sim_token",
            Kind::Provider => "sim",
        };
        format!("{prefix}.{}", self.name)
    }

    /// Its managed and data resources, as a stored dependency names them.
    fn resources(&self) -> Vec<String> {
        match self.kind {
            Kind::Module => {
                ["base", "top"].map(|part| format!("module.{}.sim_object.{part}", self.name)).into()
            }
            Kind::Token | Kind::Provider => Vec::new(),
            _ => vec![self.address()],
        }
    }

    pub fn instances(&self) -> Vec<String> {
        match self.repeat {
            Repeat::Once => vec![self.name.clone()],
            Repeat::Count(count) => {
                (0..count).map(|index| format!("{}-{index}", self.name)).collect()
            }
            Repeat::Each(count) => {
                (0..count).map(|index| format!("{}-k{index}", self.name)).collect()
            }
        }
    }

    /// The names that the cloud knows it by.
    fn names(&self) -> Vec<String> {
        let parts: &[&str] = if self.kind == Kind::Module { &["-base", "-top"] } else { &[""] };
        self.instances()
            .iter()
            .flat_map(|name| parts.iter().map(move |part| format!("{name}{part}")))
            .collect()
    }

    fn is_managed(&self) -> bool {
        matches!(self.kind, Kind::Object | Kind::Firewall | Kind::Module)
    }

    fn ids(&self) -> String {
        match self.repeat {
            Repeat::Once => format!("[{}.id]", self.address()),
            Repeat::Count(_) => format!("{}[*].id", self.address()),
            Repeat::Each(_) => format!("[for it in {} : it.id]", self.address()),
        }
    }

    /// The link nearest to `wanted` that this block can have to `target`.
    fn fit(&self, target: &Block, wanted: Link) -> Option<Link> {
        let can_index = target.kind != Kind::Module && matches!(target.repeat, Repeat::Count(1..));
        match (self.kind, target.kind, wanted) {
            (_, Kind::Provider, _) => {
                (self.is_managed() && !self.is_foreign).then_some(Link::Provider)
            }
            (Kind::Object | Kind::Provider, Kind::Token, _) => Some(Link::Secret),
            (_, Kind::Token, _) => None,
            (Kind::Token, ..) => Some(Link::DependsOn),
            (Kind::Provider, _, Link::DependsOn) => Some(Link::Uses),
            (_, _, Link::First) if !can_index => Some(Link::Uses),
            _ => Some(wanted),
        }
    }
}

/// Blocks refer only to earlier ones, so the references have no cycle.
pub struct Design {
    pub blocks: Vec<Block>,
    has_check: bool,
    added: usize,
}

fn any_link(rng: &mut Rng) -> Link {
    rng.choice([Link::Uses, Link::Uses, Link::Rev, Link::Local, Link::First, Link::DependsOn])
        .unwrap()
}

impl Design {
    pub fn random(rng: &mut Rng) -> Self {
        let mut design = Self { blocks: Vec::new(), has_check: rng.u8(..4) == 0, added: 0 };
        (0..rng.u8(3..=7)).for_each(|_| design.add(rng));
        design.tidy();
        design
    }

    fn add(&mut self, rng: &mut Rng) {
        let kind = match rng.u8(..20) {
            0..=10 => Kind::Object,
            11 => Kind::Firewall,
            12..=13 => Kind::Module,
            14..=15 => Kind::Lookup,
            16..=17 => Kind::Token,
            _ => Kind::Provider,
        };
        let repeat = match (kind, rng.u8(..6)) {
            (Kind::Object | Kind::Firewall | Kind::Module, 0..=1) => {
                Repeat::Count(rng.usize(1..=3))
            }
            (Kind::Object | Kind::Firewall, 2) => Repeat::Each(rng.usize(1..=3)),
            _ => Repeat::Once,
        };
        self.added += 1;
        let (name, at) =
            (format!("{}{}", kind as u8 as char, self.added), rng.usize(..=self.blocks.len()));
        let mut links = BTreeMap::new();
        for _ in 0..rng.usize(..=3).min(at) {
            links.insert(self.blocks[rng.usize(..at)].name.clone(), any_link(rng));
        }
        let odds = if matches!(kind, Kind::Token | Kind::Provider) { 2 } else { 3 };
        for later in &mut self.blocks[at..] {
            if rng.u8(..odds) == 0 {
                later.links.insert(name.clone(), any_link(rng));
            }
        }
        let is_resource = matches!(kind, Kind::Object | Kind::Firewall);
        let (create_first, is_foreign) =
            (is_resource && rng.u8(..5) == 0, is_resource && rng.u8(..6) == 0);
        self.blocks.insert(
            at,
            Block { name, kind, links, repeat, create_first, is_foreign, rev: 0, value: 0 },
        );
    }

    pub fn edit(&mut self, rng: &mut Rng) {
        let (count, at) = (self.blocks.len(), rng.usize(..self.blocks.len()));
        let block = &mut self.blocks[at];
        match (rng.u8(..12), &mut block.repeat) {
            (0..=1, _) => block.value += 1,
            (2, _) => self.add(rng),
            // Objects that are left over still need their provider.
            (3..=4, _) if count > 2 && block.kind != Kind::Provider => drop(self.blocks.remove(at)),
            (5, Repeat::Count(size) | Repeat::Each(size)) => {
                *size = rng.usize(usize::from(block.kind == Kind::Module)..=3);
            }
            (6, _) if matches!(block.kind, Kind::Object | Kind::Firewall) => {
                block.create_first ^= true
            }
            (7, _) => self.reverse(at, rng),
            _ => block.rev += 1,
        }
        self.tidy();
    }

    /// Moves a block to the end, and makes it refer to one that referred to it.
    fn reverse(&mut self, at: usize, rng: &mut Rng) {
        let mut block = self.blocks.remove(at);
        if let Some(user) = self.blocks.iter_mut().find(|user| user.links.contains_key(&block.name))
        {
            user.rev += rng.u32(..2);
            block.links.insert(user.name.clone(), any_link(rng));
        }
        self.blocks.push(block);
    }

    /// Drops or bends the links that the language would refuse.
    fn tidy(&mut self) {
        for at in 0..self.blocks.len() {
            let mut links = BTreeMap::new();
            for (name, wanted) in std::mem::take(&mut self.blocks[at].links) {
                let target = self.blocks[..at].iter().find(|target| target.name == name);
                let Some(link) = target.and_then(|target| self.blocks[at].fit(target, wanted))
                else {
                    continue;
                };
                if !matches!(link, Link::Secret | Link::Provider)
                    || !links.values().any(|it| *it == link)
                {
                    links.insert(name, link);
                }
            }
            self.blocks[at].links = links;
        }
    }

    fn block(&self, name: &str) -> &Block {
        self.blocks.iter().find(|block| block.name == name).unwrap()
    }

    /// The names of all its objects, lookups and tokens.
    pub fn names(&self) -> Vec<String> {
        self.blocks
            .iter()
            .filter(|block| block.kind != Kind::Provider)
            .flat_map(Block::names)
            .collect()
    }

    /// The addresses of its managed resources and module calls.
    pub fn addresses(&self) -> Vec<String> {
        self.blocks.iter().filter(|block| block.is_managed()).map(Block::address).collect()
    }

    pub fn object_names(&self) -> BTreeSet<String> {
        self.blocks.iter().filter(|block| block.is_managed()).flat_map(Block::names).collect()
    }

    /// The names that must exist in the cloud without being managed.
    pub fn looked_up(&self) -> impl Iterator<Item = &str> {
        self.blocks
            .iter()
            .filter(|block| block.kind == Kind::Lookup)
            .map(|block| &*block.name)
            .chain([STATUS])
    }

    /// The resources that each resource, and each provider by its alias, reaches.
    pub fn reach(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut reach: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for block in &self.blocks {
            let linked =
                block.links.keys().map(|name| (self.block(name).resources(), &reach[name]));
            let mut reached: BTreeSet<String> = linked
                .flat_map(|(own, further)| own.into_iter().chain(further.iter().cloned()))
                .collect();
            reach.insert(block.name.clone(), reached.clone());
            for resource in block.resources() {
                reach.insert(resource.clone(), reached.clone());
                reached.insert(resource);
            }
        }
        reach
    }

    pub fn asks_create_first(&self, resource: &str) -> bool {
        self.blocks.iter().any(|block| block.create_first && block.address() == resource)
    }

    /// The resources that have `create_before_destroy`, or inherit it.
    pub fn create_first(&self) -> BTreeSet<String> {
        let (reach, origins) =
            (self.reach(), self.blocks.iter().filter(|block| block.create_first));
        origins
            .flat_map(|block| reach[&block.name].iter().cloned().chain([block.address()]))
            .collect()
    }

    pub fn text(&self) -> String {
        let mut text = format!(
            "terraform {{\n  required_providers {{ {FOREIGN} = {{ source = \"acme/sim\" }} }}\n}}\n\
             provider \"{FOREIGN}\" {{ zone = \"{FOREIGN}\" }}\n"
        );
        self.blocks.iter().for_each(|block| self.write(block, &mut text));
        if self.has_check {
            writeln!(
                text,
                "check \"up\" {{\n  data \"sim_lookup\" \"{STATUS}\" {{ name = \"{STATUS}\" }}"
            )
            .unwrap();
            writeln!(text, "  assert {{\n    condition = data.sim_lookup.{STATUS}.id != \"\"")
                .unwrap();
            text += "    error_message = \"It is down.\"\n  }\n}\n";
        }
        if let Some(last) = self.blocks.iter().rfind(|block| block.is_managed()) {
            writeln!(text, "output \"last\" {{ value = local.{} }}", last.name).unwrap();
        }
        if self.blocks.iter().any(|block| block.kind == Kind::Module) {
            text + MODULE
        } else {
            text
        }
    }

    /// A list of the ids that a block refers to in these ways.
    fn referred(&self, block: &Block, ways: &[Link]) -> String {
        let lists = block.links.iter().filter(|(_, link)| ways.contains(link)).map(
            |(name, link)| match link {
                Link::Local => format!("local.{name}"),
                Link::First => format!("[{}[0].id]", self.block(name).address()),
                _ => self.block(name).ids(),
            },
        );
        format!("flatten([{}])", lists.collect::<Vec<_>>().join(", "))
    }

    fn write(&self, block: &Block, text: &mut String) {
        let Block { name, rev, value, .. } = block;
        let uses = self.referred(block, &[Link::Uses, Link::Local, Link::First]);
        let revs = format!("\"{rev}:${{join(\",\", {})}}\"", self.referred(block, &[Link::Rev]));
        let all = format!(
            "join(\",\", {})",
            self.referred(block, &[Link::Uses, Link::Local, Link::First, Link::Rev])
        );
        let named = match block.repeat {
            Repeat::Once => format!("name = \"{name}\""),
            Repeat::Count(count) => {
                format!("count = {count}\n  name = \"{name}-${{count.index}}\"")
            }
            Repeat::Each(count) => {
                let keys: Vec<String> =
                    (0..count).map(|index| format!("k{index} = {index}")).collect();
                format!("for_each = {{ {} }}\n  name = \"{name}-${{each.key}}\"", keys.join(", "))
            }
        };
        let object = format!("{named}\n  rev = {revs}\n  value = \"{value}\"\n  uses = {uses}");
        let (head, body) = match block.kind {
            Kind::Object => ("resource \"sim_object\"", object),
            Kind::Module => ("module", format!("source = \"./part\"\n  {object}")),
            Kind::Firewall => (
                "resource \"sim_firewall\"",
                format!("{named}\n  password = \"{value}${{{all}}}\""),
            ),
            Kind::Lookup => {
                ("data \"sim_lookup\"", format!("name = \"{name}${{substr({all}, 0, 0)}}\""))
            }
            Kind::Token => ("ephemeral \"sim_token\"", named),
            Kind::Provider => {
                ("provider", format!("alias = \"{name}\"\n  zone = \"{name}:${{{all}}}\""))
            }
        };
        let label = if block.kind == Kind::Provider { "sim" } else { name };
        writeln!(text, "{head} \"{label}\" {{\n  {body}").unwrap();
        self.meta_arguments(block).iter().for_each(|line| writeln!(text, "  {line}").unwrap());
        *text += "}\n";
        if !block.resources().is_empty() {
            writeln!(text, "locals {{ {name} = {} }}", block.ids()).unwrap();
        }
    }

    fn meta_arguments(&self, block: &Block) -> Vec<String> {
        let (mut lines, mut depends_on) = (Vec::new(), Vec::new());
        for (name, link) in &block.links {
            let address = self.block(name).address();
            match (link, block.kind) {
                (Link::Secret, Kind::Provider) => lines.push(format!("token = {address}.token")),
                (Link::Secret, _) => lines.push(format!("secret_wo = {address}.token")),
                (Link::Provider, Kind::Module) => {
                    lines.push(format!("providers = {{ sim = {address} }}"))
                }
                (Link::Provider, _) => lines.push(format!("provider = {address}")),
                (Link::DependsOn, _) => depends_on.push(address),
                _ => {}
            }
        }
        lines.extend(block.is_foreign.then(|| format!("provider = {FOREIGN}")));
        lines.extend(
            (!depends_on.is_empty()).then(|| format!("depends_on = [{}]", depends_on.join(", "))),
        );
        lines.extend(
            block.create_first.then(|| "lifecycle { create_before_destroy = true }".to_owned()),
        );
        lines
    }
}

/// The pieces of an instance's address: those outside brackets, and the key if it has one.
fn split_key(address: &str) -> (String, Option<&str>) {
    match address.split_once('[').and_then(|(before, rest)| Some((before, rest.split_once(']')?))) {
        Some((before, (key, after))) => (format!("{before}{after}"), Some(key.trim_matches('"'))),
        None => (address.to_owned(), None),
    }
}

/// The resource that an instance belongs to, as a stored dependency names it.
pub fn resource_of(address: &str) -> String {
    split_key(address).0
}

/// The name that the cloud knows an instance by.
pub fn name_of(address: &str) -> String {
    let (resource, key) = split_key(address);
    let key = key.map(|key| format!("-{key}")).unwrap_or_default();
    match resource.split('.').collect::<Vec<_>>()[..] {
        ["module", call, _, part] => format!("{call}{key}-{part}"),
        [.., name] => format!("{name}{key}"),
        [] => unreachable!(),
    }
}
