//! `module` blocks.

use super::Decoder;
use crate::collections::Set;
use crate::config::{Block, Body, Expr, ExprKind, LocalProvider, ModuleCall, ProviderChoice};

impl Decoder<'_> {
    pub(super) fn call(&mut self, Block { labels, mut body, .. }: Block) {
        let name = &labels[0];
        let span = body.span.clone();
        self.check_name(name, "module name", &span);
        self.require(&body, &["source"]);
        let source_expr = self.expr(&mut body, "source");
        let version_expr = self.expr(&mut body, "version");
        let mut lifecycle = self.single_block(&mut body, "lifecycle");
        let repetition = self.repetition(&mut body, lifecycle.as_mut());
        if let Some(lifecycle) = &lifecycle {
            self.refuse_rest(lifecycle, &["enabled"], &[]);
        }
        let providers = self.passed_providers(&mut body);
        let depends_on = self.depends_on(&mut body);
        self.refuse_reserved_blocks(&mut body, &[("locals", 0), ("provider", 1)]);
        let remainder = self.remainder(body);
        let arguments = self.only_arguments(remainder);
        let Some(source_expr) = source_expr else { return };
        let written = |expr: &Expr| expr.as_text().unwrap_or_else(|| expr.span.text()).to_owned();
        let call = ModuleCall {
            source: written(&source_expr),
            version: version_expr.as_ref().map(written),
            source_expr,
            version_expr,
            arguments,
            repetition,
            providers,
            depends_on,
            span: span.clone(),
        };
        if let Some(earlier) = self.module.calls.insert(name.clone(), call) {
            self.duplicate("module call", name, earlier.span, &span);
        }
    }

    fn passed_providers(&mut self, body: &mut Body) -> Vec<(LocalProvider, ProviderChoice)> {
        let Some(map) = self.syntax(body, "providers") else { return Vec::new() };
        let ExprKind::Object(entries) = map.kind else {
            self.error(
                &map.span,
                "Invalid providers argument",
                "It is written like { aws = aws.east }.",
            );
            return Vec::new();
        };
        let mut seen = Set::default();
        let mut passed = Vec::new();
        for (mut key, value) in entries {
            let span = key.span.clone();
            if key.as_text() == Some(span.text()) {
                key.kind = ExprKind::Named { root: span.text().into(), steps: Box::default() };
            }
            let (Some(inner), Some(outer)) =
                (self.provider_choice(key), self.provider_choice(value))
            else {
                continue;
            };
            if inner.key.is_some() {
                self.error(
                    &span,
                    "Invalid providers argument",
                    "The called module's name for it has no key.",
                );
            } else if !seen.insert(inner.provider.clone()) {
                self.error(
                    &span,
                    "Duplicate provider address",
                    format!("{} is passed twice.", inner.provider),
                );
            }
            passed.push((inner.provider, outer));
        }
        passed
    }
}
