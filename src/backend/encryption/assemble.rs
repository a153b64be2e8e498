//! Evaluates the blocks that a target leads to. One that nothing uses is left alone, as in OpenTofu.

use super::blocks::{Blocks, Labels, Target, invalid, refuse_rest};
use super::keys::{KeyProvider, KeySource};
use super::pbkdf2::Pbkdf2;
use super::scheme::{Method, Scheme};
use crate::addr::Name;
use crate::backend::settings::Surroundings;
use crate::backend::{Backends, Settings};
use crate::config::Early;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::syntax::{Body, Expr, ExprKind, Step};
use crate::value::{Type, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

const ALIAS: &str = "encrypted_metadata_alias";

pub(super) struct Assembler<'a> {
    pub blocks: &'a Blocks,
    pub early: &'a Early<'a>,
    pub backends: &'a Backends,
    pub surroundings: Surroundings,
    pub sources: BTreeMap<Labels, Arc<KeySource>>,
    /// Whether a confined configuration has a say in the blocks.
    pub is_confined: bool,
}

impl<'a> Assembler<'a> {
    /// With no target, nothing is encrypted.
    pub fn scheme(&mut self, target: Option<&Target>) -> Result<Scheme, Diagnostics> {
        let Some(target) = target else { return Ok(Scheme::default()) };
        let mut methods = Vec::new();
        for link in std::iter::successors(Some(target), |link| link.fallback.as_deref()) {
            let named = link
                .method
                .as_ref()
                .ok_or_else(|| invalid(&link.span, "This block needs a \"method\"."))?;
            methods.push(self.method(named)?);
        }
        let scheme = Scheme(methods);
        for enforced in &target.enforced {
            let value = self.early.evaluate(enforced)?.unmarked().convert(&Type::Bool).ok();
            match value.and_then(|value| value.as_bool()) {
                None => {
                    return Err(
                        invalid(&enforced.span, "\"enforced\" must be true or false.").into()
                    );
                }
                Some(true) if scheme.accepts_plain() => {
                    let detail =
                        "Encryption is enforced, so no method here may be \"unencrypted\".";
                    return Err(invalid(&enforced.span, detail).into());
                }
                Some(_) => {}
            }
        }
        Ok(scheme)
    }

    fn method(&mut self, named: &Expr) -> Result<Method, Diagnostics> {
        let ((kind, _), body) = self.find(named, "method", &self.blocks.methods)?;
        let mut body = body.clone();
        let method = match &*kind {
            "unencrypted" => Method::Unencrypted,
            "aes_gcm" => {
                let keys = take(&mut body, "keys")
                    .ok_or_else(|| invalid(&body.span, "This block needs \"keys\"."))?;
                let associated = match take(&mut body, "aad") {
                    Some(expr) => self.bytes(&expr)?,
                    None => Vec::new(),
                };
                Method::AesGcm { keys: self.key_source(&keys)?, associated }
            }
            _ => {
                return Err(unsupported("method", &kind, "aes_gcm and unencrypted")
                    .at(&body.span)
                    .into());
            }
        };
        refuse_rest(&body)?;
        Ok(method)
    }

    fn key_source(&mut self, named: &Expr) -> Result<Arc<KeySource>, Diagnostics> {
        let (labels, body) = self.find(named, "key_provider", &self.blocks.key_providers)?;
        if let Some(source) = self.sources.get(&labels) {
            return Ok(source.clone());
        }
        let mut body = body.clone();
        if let Some(chain) = body.argument("chain") {
            return Err(unsupported("argument", "chain", "a passphrase")
                .at(&chain.name_span)
                .into());
        }
        let address = format!("key_provider.{}.{}", labels.0, labels.1);
        let name = match take(&mut body, ALIAS) {
            Some(alias) => self.text(&alias)?.to_string(),
            None => address.clone(),
        };
        if self.sources.values().any(|other| other.name == name) {
            return Err(invalid(
                &body.span,
                format!("Another key provider keeps its metadata as {name:?}."),
            )
            .into());
        }
        let provider =
            self.provider(&labels.0, address, &self.settings(&body)?).map_err(|error| {
                let argument = error.attribute().and_then(|name| body.argument(name));
                // The block's first line is quoted, since an argument's may hold the passphrase.
                error.at(argument
                    .filter(|it| &*it.name != "passphrase")
                    .map_or(&body.span, |it| &it.name_span))
            })?;
        let source = Arc::new(KeySource::new(name, provider));
        self.sources.insert(labels, source.clone());
        Ok(source)
    }

    fn provider(
        &self,
        kind: &str,
        address: String,
        given: &Value,
    ) -> Result<Arc<dyn KeyProvider>, Diagnostic> {
        if let Some(configure) = self.backends.key_providers.get(kind) {
            return configure(given, &self.surroundings.process)
                .map_err(|error| error.or_code(Code::InvalidBackend));
        }
        let mut settings = Settings::new(address, given, &self.surroundings)?;
        let provider: Arc<dyn KeyProvider> = match kind {
            "pbkdf2" => Arc::new(Pbkdf2::new(&mut settings)?),
            // Its settings can name files of credentials, servers and programs.
            "aws_kms" if self.is_confined => {
                let detail = "A confined configuration may not use the key provider \"aws_kms\".";
                return Err(Diagnostic::refusal("stores", detail));
            }
            #[cfg(feature = "s3")]
            "aws_kms" => Arc::new(super::aws_kms::AwsKms::new(&mut settings)?),
            _ => {
                return Err(unsupported(
                    "key provider",
                    kind,
                    "pbkdf2, and aws_kms in a build with the s3 feature",
                ));
            }
        };
        settings.finish()?;
        Ok(provider)
    }

    /// The arguments of a body, and its nested blocks, as an object with no marks.
    fn settings(&self, body: &Body) -> Result<Value, Diagnostics> {
        let mut settings = Vec::new();
        for argument in &body.arguments {
            settings.push((argument.name.clone(), self.early.evaluate(&argument.expr)?.unmarked()));
        }
        for block in &body.blocks {
            settings.push((block.kind.clone(), self.settings(&block.body)?));
        }
        Ok(Value::object(settings))
    }

    /// The block that an expression such as `method.aes_gcm.main` names.
    fn find(
        &self,
        mut named: &Expr,
        kind: &str,
        declared: &'a BTreeMap<Labels, Body>,
    ) -> Result<(Labels, &'a Body), Diagnostics> {
        while let ExprKind::Wrapped(inner) = &named.kind {
            named = inner;
        }
        let malformed =
            || invalid(&named.span, format!("This must name a block, as {kind}.TYPE.NAME does."));
        let label = |step: &Step| match step {
            Step::Attribute(name) => Ok(name.clone()),
            Step::Index(key) => self.text(key),
            Step::Splat(_) => Err(malformed().into()),
        };
        let labels = match &named.kind {
            ExprKind::Named { root, steps } if &**root == kind && steps.len() == 2 => {
                (label(&steps[0])?, label(&steps[1])?)
            }
            _ => return Err(malformed().into()),
        };
        match declared.get(&labels) {
            Some(body) => Ok((labels, body)),
            None => {
                let detail = format!("There is no block {kind} {:?} {:?}.", labels.0, labels.1);
                Err(invalid(&named.span, detail).into())
            }
        }
    }

    fn text(&self, expr: &Expr) -> Result<Name, Diagnostics> {
        let value = self.early.evaluate_unmarked(expr)?;
        Ok(value.as_str().ok_or_else(|| invalid(&expr.span, "This must be a string."))?.into())
    }

    fn bytes(&self, expr: &Expr) -> Result<Vec<u8>, Diagnostics> {
        let json = self.early.evaluate(expr)?.unmarked().to_json().ok();
        let bytes = json.and_then(|json| serde_json::from_value(json).ok());
        Ok(bytes
            .ok_or_else(|| invalid(&expr.span, "This must be a list of numbers from 0 to 255."))?)
    }
}

fn take(body: &mut Body, name: &str) -> Option<Expr> {
    let at = body.arguments.iter().position(|argument| &*argument.name == name)?;
    Some(body.arguments.remove(at).expr)
}

fn unsupported(what: &str, kind: &str, instead: &str) -> Diagnostic {
    Code::Unsupported.error(format!("Unsupported encryption {what} {kind:?}")).with_detail(format!(
        "opgraph supports {instead}. Nothing is written in the clear in its place."
    ))
}
