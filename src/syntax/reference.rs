//! What a name in an expression refers to.

use super::{Block, Body, Expr, ExprKind, For, LocalProvider, Step};
use crate::addr::{InstanceKey, Name, ResourceMode, ResourceName};
use crate::diag::{Code, Diagnostic, Diagnostics, Span, did_you_mean};

/// Each computed key is a copy of the text of its index and of its loops' collections. One that would pass
/// these bounds is not kept, so that the copies grow no faster than the text.
const MOST_LOOPS: usize = 4;
const LONGEST_COPY: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    Variable(Name),
    Local(Name),
    /// `key` is set if a literal index follows; that step is not consumed.
    Resource {
        name: ResourceName,
        key: InstanceKey,
    },
    /// `output` says which attribute the next steps go on to take, if any; those steps are not consumed.
    Module {
        call: Name,
        output: Option<(Route, Name)>,
    },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    Applying,
    /// A call of a provider's function, which no name is parsed as.
    ProviderFunction(LocalProvider),
}

/// What stands between a module call and the attribute taken from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// `module.m.out`
    Direct,
    /// `module.m[0].out`
    LiteralKey,
    /// `module.m[each.key].out`
    ComputedKey,
    /// `module.m[*].out`
    Splat,
}

impl Reference {
    /// The reference that a name and its first steps make, and how many steps that took.
    pub fn parse(root: &Name, steps: &[Step], span: &Span) -> Result<(Self, usize), Diagnostic> {
        Self::read(root, steps).map_err(|why| {
            Code::InvalidReference.error("Invalid reference").with_detail(why).at(span)
        })
    }

    fn read(root: &Name, steps: &[Step]) -> Result<(Self, usize), String> {
        let name = |index: usize, form: &str| match steps.get(index) {
            Some(Step::Attribute(name)) => Ok(name.clone()),
            _ => Err(format!("A reference that starts with \"{root}\" is written {root}.{form}.")),
        };
        let one_of = |choices: &[(&str, Self)]| {
            let names = || choices.iter().map(|(name, _)| *name);
            let given = steps.first().and_then(Step::as_attribute).map_or("", |name| name);
            let found = choices.iter().find(|(name, _)| *name == given);
            found.map(|(_, reference)| (reference.clone(), 1)).ok_or_else(|| {
                let known =
                    names().map(|name| format!("{root}.{name}")).collect::<Vec<_>>().join(", ");
                format!("The \"{root}\" object has only {known}.{}", did_you_mean(given, names()))
            })
        };
        let resource = |mode, type_name, name, taken: usize| {
            let key = steps.get(taken).and_then(Step::as_instance_key).unwrap_or_default();
            Ok((Self::Resource { name: ResourceName { mode, type_name, name }, key }, taken))
        };
        let prefixed = |mode| resource(mode, name(0, "TYPE.NAME")?, name(1, "TYPE.NAME")?, 2);
        match &**root {
            "var" => Ok((Self::Variable(name(0, "NAME")?), 1)),
            "local" => Ok((Self::Local(name(0, "NAME")?), 1)),
            "module" => {
                Ok((Self::Module { call: name(0, "NAME")?, output: output_after(&steps[1..]) }, 1))
            }
            "self" => Ok((Self::SelfObject, 0)),
            "count" => one_of(&[("index", Self::CountIndex)]),
            "each" => one_of(&[("key", Self::EachKey), ("value", Self::EachValue)]),
            "path" => one_of(&[
                ("module", Self::PathModule),
                ("root", Self::PathRoot),
                ("cwd", Self::PathCwd),
            ]),
            "terraform" | "tofu" => {
                one_of(&[("workspace", Self::Workspace), ("applying", Self::Applying)])
            }
            "data" => prefixed(ResourceMode::Data),
            "ephemeral" => prefixed(ResourceMode::Ephemeral),
            "resource" => prefixed(ResourceMode::Managed),
            "template" | "lazy" | "arg" => Err(format!(
                "The name \"{root}\" is reserved. For a resource type, write resource.{root}.NAME."
            )),
            _ => match steps.first() {
                Some(Step::Attribute(name)) => {
                    resource(ResourceMode::Managed, root.clone(), name.clone(), 1)
                }
                _ => Err(format!(
                    "Nothing is called \"{root}\" here. A resource is written TYPE.NAME, and text needs quotes."
                )),
            },
        }
    }
}

fn output_after(steps: &[Step]) -> Option<(Route, Name)> {
    let (route, next) = match steps {
        [Step::Index(key), next, ..] if key.as_literal().is_some() => (Route::LiteralKey, next),
        [Step::Index(_), next, ..] => (Route::ComputedKey, next),
        [Step::Splat(each), ..] => (Route::Splat, each.first()?),
        _ => (Route::Direct, steps.first()?),
    };
    Some((route, next.as_attribute()?.clone()))
}

impl Step {
    pub fn as_attribute(&self) -> Option<&Name> {
        match self {
            Self::Attribute(name) => Some(name),
            _ => None,
        }
    }

    /// The key, if this is an index by a literal string or whole number.
    pub fn as_instance_key(&self) -> Option<InstanceKey> {
        match self {
            Self::Index(key) => key.as_instance_key(),
            _ => None,
        }
    }
}

impl Expr {
    /// The key, if this is a literal string or whole number.
    pub fn as_instance_key(&self) -> Option<InstanceKey> {
        let key = self.as_literal()?;
        match key.as_name() {
            Some(name) => Some(InstanceKey::Name(name.clone())),
            None => u64::try_from(key.as_i64()?).ok().map(InstanceKey::Index),
        }
    }
}

/// One reference, where it is written.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub reference: Reference,
    /// For a resource, the attribute that is taken from its instance, after any index or splat.
    pub attribute: Option<Name>,
    /// For a resource, whether an index or splat follows it.
    pub indexed: bool,
    /// Whether it is in the content or labels of a `dynamic` block, which may never be evaluated.
    pub in_dynamic: bool,
    /// For a resource or a module call, the index that follows it, unless that is a literal.
    pub computed_key: Option<Box<ComputedKey>>,
    pub span: Span,
}

/// An index, in a form that can be evaluated apart from the expression that it stands in.
#[derive(Clone, Debug)]
pub(crate) struct ComputedKey {
    pub expr: Expr,
    /// How many loops it has been put in, each of which gives a tuple.
    pub loops: usize,
}

impl ComputedKey {
    fn reads_any(&self, names: &[Name]) -> bool {
        let mut is_read = false;
        self.expr.for_each_open(&mut |open| {
            is_read |= matches!(&open.kind, ExprKind::Named { root, .. } if names.contains(root));
        });
        is_read
    }

    /// The keys of all the rounds of a loop, also of those that its condition skips.
    fn in_loop(self, each: &For) -> Self {
        let span = self.expr.span.clone();
        let each = For {
            key_name: each.key_name.clone(),
            value_name: each.value_name.clone(),
            collection: each.collection.clone(),
            key: None,
            value: self.expr,
            group: false,
            condition: None,
        };
        Self { expr: Expr { kind: ExprKind::For(Box::new(each)), span }, loops: self.loops + 1 }
    }
}

impl Mention {
    /// The mention that a name and its steps make, and how many steps the reference itself took.
    pub fn parse(root: &Name, steps: &[Step], span: &Span) -> Result<(Self, usize), Diagnostic> {
        let (reference, taken) = Reference::parse(root, steps, span)?;
        let (indexed, next) = match (&reference, &steps[taken..]) {
            (Reference::Resource { .. }, [Step::Index(_), rest @ ..]) => (true, rest.first()),
            (Reference::Resource { .. }, [Step::Splat(each), ..]) => (true, each.first()),
            (Reference::Resource { .. }, rest) => (false, rest.first()),
            _ => (false, None),
        };
        let attribute = next.and_then(Step::as_attribute).cloned();
        let computed_key = match (&reference, steps.get(taken)) {
            (Reference::Resource { .. } | Reference::Module { .. }, Some(Step::Index(key)))
                if key.as_literal().is_none() && key.span.range().len() <= LONGEST_COPY =>
            {
                Some(Box::new(ComputedKey { expr: key.clone(), loops: 0 }))
            }
            _ => None,
        };
        Ok((Self { attribute, indexed, computed_key, ..Self::of(reference, span) }, taken))
    }

    /// One with no steps after it.
    pub fn of(reference: Reference, span: &Span) -> Self {
        Self {
            reference,
            attribute: None,
            indexed: false,
            in_dynamic: false,
            computed_key: None,
            span: span.clone(),
        }
    }
}

impl Expr {
    /// Adds every reference, also in arms that are not taken. Names bound by `for` are not references.
    pub fn references(&self, found: &mut Vec<Mention>, errors: &mut Diagnostics) {
        Search { bound: Vec::new(), found, errors }.expr(self);
    }
}

impl Body {
    /// The same for a whole body. The iterators of `dynamic` blocks are not references.
    pub fn references(&self, found: &mut Vec<Mention>, errors: &mut Diagnostics) {
        Search { bound: Vec::new(), found, errors }.body(self);
    }
}

struct Search<'a> {
    bound: Vec<Name>,
    found: &'a mut Vec<Mention>,
    errors: &'a mut Diagnostics,
}

impl Search<'_> {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Named { root, steps } if !self.bound.contains(root) => {
                match Mention::parse(root, steps, &expr.span) {
                    Ok((mention, _)) => self.found.push(mention),
                    Err(error) => self.errors.push(error),
                }
            }
            ExprKind::Call(call) => {
                let provider = call.provider.clone().map(Reference::ProviderFunction);
                self.found.extend(provider.map(|provider| Mention::of(provider, &expr.span)));
            }
            ExprKind::For(each) => return self.for_each(each),
            _ => {}
        }
        expr.for_each_child(&mut |child| self.expr(child));
    }

    fn for_each(&mut self, each: &For) {
        self.expr(&each.collection);
        let outer = self.bound.len();
        let first_inside = self.found.len();
        self.bound.extend(each.names().cloned());
        for part in each.per_element() {
            self.expr(part);
        }
        for mention in &mut self.found[first_inside..] {
            if let Some(key) =
                mention.computed_key.take_if(|key| key.reads_any(&self.bound[outer..]))
                && key.loops < MOST_LOOPS
                && each.collection.span.range().len() <= LONGEST_COPY
            {
                mention.computed_key = Some(Box::new(key.in_loop(each)));
            }
        }
        self.bound.truncate(outer);
    }

    fn body(&mut self, body: &Body) {
        for argument in &body.arguments {
            if body.is_json {
                self.json_property(&argument.name, &argument.expr)
            } else {
                self.expr(&argument.expr)
            }
        }
        for block in &body.blocks {
            match &*block.kind {
                "dynamic" => self.dynamic(block),
                _ => self.body(&block.body),
            }
        }
    }

    fn dynamic(&mut self, block: &Block) {
        let body = &block.body;
        if let Some(collection) = body.argument("for_each") {
            self.expr(&collection.expr);
        }
        let outer = self.bound.len();
        let first_inside = self.found.len();
        let iterator = body.argument("iterator").and_then(|iterator| iterator.expr.as_keyword());
        self.bound.extend(iterator.or_else(|| block.labels.first().cloned()));
        for argument in
            body.arguments.iter().filter(|a| !matches!(&*a.name, "for_each" | "iterator"))
        {
            self.json_value(&argument.expr);
        }
        for content in &body.blocks {
            self.body(&content.body);
        }
        for mention in &mut self.found[first_inside..] {
            mention.in_dynamic = true;
            mention.computed_key.take_if(|key| key.reads_any(&self.bound[outer..]));
        }
        self.bound.truncate(outer);
    }

    /// With no schema at hand, a JSON property counts as `dynamic` blocks if it has their name and shape.
    fn json_property(&mut self, name: &str, value: &Expr) {
        if name == "dynamic" {
            let property = super::Argument {
                name: name.into(),
                name_span: value.span.clone(),
                expr: value.clone(),
            };
            if let Ok(blocks) = property.as_json_blocks(1)
                && blocks.iter().all(|block| block.body.argument("for_each").is_some())
            {
                for block in &blocks {
                    self.dynamic(block);
                }
                return;
            }
        }
        self.json_value(value);
    }

    fn json_value(&mut self, value: &Expr) {
        match &value.kind {
            ExprKind::Tuple(items) => {
                for item in items {
                    self.json_value(item);
                }
            }
            ExprKind::Object(entries) => {
                for (key, value) in entries {
                    self.expr(key);
                    self.json_property(key.as_text().unwrap_or_default(), value);
                }
            }
            _ => self.expr(value),
        }
    }
}
