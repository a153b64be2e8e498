//! Addresses from text.

use super::*;

/// A `moved` block in the deepest module may name one that is as deep again.
const MOST_STEPS: usize = 2 * ModuleAddr::MOST_DEPTH;

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(prefix) else { return false };
        self.0 = rest;
        true
    }

    fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        (!taken.is_empty()).then_some(taken)
    }

    fn name(&mut self) -> Option<Name> {
        let belongs = |c: char| {
            c.is_ascii_alphanumeric() || c == '_' || c == '-' || (!c.is_ascii() && !c.is_control())
        };
        self.take_while(belongs).map(Name::from)
    }

    fn quoted(&mut self) -> Option<String> {
        self.expect("\"")?;
        let mut text = String::new();
        loop {
            if self.0.starts_with("$${") || self.0.starts_with("%%{") {
                self.0 = &self.0[1..];
            }
            match self.next()? {
                '"' => return Some(text),
                '\\' => text.push(self.escape()?),
                c => text.push(c),
            }
        }
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }

    fn escape(&mut self) -> Option<char> {
        let digits = match self.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            c @ ('"' | '\\') => return Some(c),
            'u' => 4,
            'U' => 8,
            _ => return None,
        };
        let (code, rest) = self.0.split_at_checked(digits)?;
        self.0 = rest;
        char::from_u32(u32::from_str_radix(code, 16).ok()?)
    }

    fn key(&mut self) -> Option<InstanceKey> {
        if !self.eat("[") {
            return Some(InstanceKey::None);
        }
        let key = if self.0.starts_with('"') {
            InstanceKey::Name(self.quoted()?.into())
        } else {
            InstanceKey::Index(self.take_while(|c| c.is_ascii_digit())?.parse().ok()?)
        };
        self.expect("]").map(|()| key)
    }

    fn module(&mut self) -> Option<ModuleAddr> {
        let mut steps = Vec::new();
        while self.eat("module.") {
            steps.push(ModuleStep { call: self.name()?, key: self.key()? });
            if steps.len() > MOST_STEPS
                || (!self.0.is_empty() && (!self.eat(".") || self.0.is_empty()))
            {
                return None;
            }
        }
        Some(ModuleAddr::from_steps(steps))
    }

    fn resource(&mut self) -> Option<ResourceAddr> {
        let module = self.module()?;
        Some(ResourceAddr::new(module, self.resource_name()?))
    }

    fn resource_name(&mut self) -> Option<ResourceName> {
        let mode = if self.eat("data.") {
            ResourceMode::Data
        } else if self.eat("ephemeral.") {
            ResourceMode::Ephemeral
        } else {
            ResourceMode::Managed
        };
        let type_name = self.name()?;
        self.expect(".")?;
        Some(ResourceName { mode, type_name, name: self.name()? })
    }

    fn instance(&mut self) -> Option<InstanceAddr> {
        Some(self.resource()?.instance(self.key()?))
    }

    /// Keys are accepted and dropped, since old states have them in dependencies.
    fn block(&mut self) -> Option<BlockAddr> {
        Some(self.instance()?.resource().block())
    }

    fn deposed_key(&mut self) -> Option<DeposedKey> {
        let digits =
            self.take_while(|c| c.is_ascii_hexdigit()).filter(|digits| digits.len() == 8)?;
        u32::from_str_radix(digits, 16).ok().map(DeposedKey)
    }

    fn object(&mut self) -> Option<ObjectAddr> {
        let instance = self.instance()?;
        if !self.eat(" (deposed object ") {
            return Some(instance.into());
        }
        let key = self.deposed_key()?;
        self.expect(")").map(|()| instance.object(Some(key)))
    }

    fn target(&mut self) -> Option<Target> {
        let module = self.module()?;
        let is_module = self.0.is_empty() && !module.is_root();
        let resource = if is_module { None } else { Some((self.resource_name()?, self.key()?)) };
        Some(Target { module, resource })
    }

    fn source(&mut self) -> Option<ProviderSource> {
        let text = self.take_while(|c| c.is_alphanumeric() || "-_.:/".contains(c))?;
        let is_label = |part: &str| !part.is_empty() && !part.contains(['.', ':']);
        let is_host = |part: &str| part.split('.').all(|label| !label.is_empty());
        match text.split('/').collect::<Vec<&str>>()[..] {
            [name] if is_label(name) => Some(ProviderSource::implied(name)),
            [namespace, name] if is_label(namespace) && is_label(name) => {
                Some(ProviderSource::new(ProviderSource::DEFAULT_HOST, namespace, name))
            }
            [host, namespace, name] if is_host(host) && is_label(namespace) && is_label(name) => {
                Some(ProviderSource::new(host, namespace, name))
            }
            _ => None,
        }
    }

    fn provider(&mut self) -> Option<ProviderAddr> {
        let module = self.module()?;
        self.expect("provider[\"")?;
        let source = self.source()?;
        self.expect("\"]")?;
        let alias = if self.eat(".") { Some(self.name()?) } else { None };
        Some(ProviderConfigAddr { module, source, alias }.instance(self.key()?))
    }
}

/// An address that can be read from text. `FromStr` adds the error.
pub(crate) trait Parse: Sized {
    fn parse(text: &str) -> Option<Self>;
}

macro_rules! parse_with {
    ($($address:ty: $read:ident,)*) => {$(
        impl Parse for $address {
            fn parse(text: &str) -> Option<Self> {
                let mut cursor = Cursor(text.trim());
                let address = cursor.$read()?;
                cursor.0.is_empty().then_some(address)
            }
        }
    )*};
}

parse_with! {
    ModuleAddr: module,
    ResourceAddr: resource,
    BlockAddr: block,
    InstanceAddr: instance,
    ObjectAddr: object,
    DeposedKey: deposed_key,
    Target: target,
    ProviderSource: source,
    ProviderAddr: provider,
}
