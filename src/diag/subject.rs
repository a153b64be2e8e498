//! What a diagnostic is about.

use crate::addr::{
    BlockAddr, InstanceAddr, InstanceKey, ModuleAddr, ObjectAddr, Parse, ProviderAddr,
    ProviderConfigAddr, ResourceAddr, Target,
};
use std::fmt;

/// The thing that a [`Diagnostic`](super::Diagnostic) is about. `Display` gives its address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// A resource instance, or its current object.
    Instance(InstanceAddr),
    /// An object that a replacement has set aside.
    DeposedObject(ObjectAddr),
    /// A resource, with all its instances.
    Resource(Target),
    /// A module instance.
    Module(ModuleAddr),
    /// A provider configuration.
    Provider(ProviderAddr),
    /// Something that has no type of address, such as an output, in words.
    Other(String),
}

impl Subject {
    /// The subject that displays as this text. A resource reads back as its instance with no key.
    pub(crate) fn from_text(text: &str) -> Self {
        let parsed = if let Some(object) = ObjectAddr::parse(text) {
            object.to_subject()
        } else if let Some(provider) = ProviderAddr::parse(text) {
            Self::Provider(provider)
        } else if let Some(module) = ModuleAddr::parse(text) {
            Self::Module(module)
        } else {
            return Self::Other(text.to_owned());
        };
        // These are spelled like resources, but are not.
        let is_value = matches!(&parsed, Self::Instance(addr)
            if ["var", "local", "output", "check"].contains(&addr.type_name()));
        if is_value { Self::Other(text.to_owned()) } else { parsed }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instance(addr) => addr.fmt(f),
            Self::DeposedObject(addr) => addr.fmt(f),
            Self::Resource(addr) => addr.fmt(f),
            Self::Module(addr) => addr.fmt(f),
            Self::Provider(addr) => addr.fmt(f),
            Self::Other(text) => text.fmt(f),
        }
    }
}

/// What a diagnostic can be about.
pub(crate) trait ToSubject {
    fn to_subject(&self) -> Subject;
}

impl<T: ToSubject + ?Sized> ToSubject for &T {
    fn to_subject(&self) -> Subject {
        T::to_subject(self)
    }
}

impl ToSubject for Subject {
    fn to_subject(&self) -> Subject {
        self.clone()
    }
}

impl ToSubject for InstanceAddr {
    fn to_subject(&self) -> Subject {
        Subject::Instance(self.clone())
    }
}

impl ToSubject for ObjectAddr {
    fn to_subject(&self) -> Subject {
        match self.deposed() {
            Some(_) => Subject::DeposedObject(self.clone()),
            None => self.instance().to_subject(),
        }
    }
}

impl ToSubject for ResourceAddr {
    fn to_subject(&self) -> Subject {
        Subject::Resource(self.instance(InstanceKey::None).into())
    }
}

impl ToSubject for BlockAddr {
    fn to_subject(&self) -> Subject {
        self.within(self.module()).to_subject()
    }
}

impl ToSubject for ModuleAddr {
    fn to_subject(&self) -> Subject {
        Subject::Module(self.clone())
    }
}

impl ToSubject for ProviderAddr {
    fn to_subject(&self) -> Subject {
        Subject::Provider(self.clone())
    }
}

impl ToSubject for ProviderConfigAddr {
    fn to_subject(&self) -> Subject {
        Subject::Provider(self.instance(InstanceKey::None))
    }
}

impl ToSubject for String {
    fn to_subject(&self) -> Subject {
        Subject::from_text(self)
    }
}

impl ToSubject for fmt::Arguments<'_> {
    fn to_subject(&self) -> Subject {
        Subject::Other(self.to_string())
    }
}
