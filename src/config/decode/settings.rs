//! `terraform` blocks.

use super::Decoder;
use super::fields::take;
use crate::config::{Backend, Block, Body, Expr};
use crate::diag::{Diagnostic, Diagnostics, Span};
use crate::version::{self, COMPATIBLE_WITH};

/// What one group of files says, of the things that a later group replaces wholly.
#[derive(Default)]
struct Settings {
    required_versions: Vec<Expr>,
    /// A `backend` or `cloud` block.
    storage: Option<Block>,
    required_providers: Option<Span>,
}

impl Decoder<'_> {
    /// Takes out and decodes the `terraform` blocks. False if the module is for another version of the
    /// language, which makes any other complaint beside the point.
    pub(super) fn settings(
        &mut self,
        blocks: &mut Vec<Block>,
        overrides: &mut [Vec<Block>],
    ) -> bool {
        let mut settings = self.settings_of(blocks, false);
        for file in overrides {
            let later = self.settings_of(file, true);
            settings.storage = later.storage.or(settings.storage);
            if !later.required_versions.is_empty() {
                settings.required_versions = later.required_versions;
            }
        }
        settings.storage.into_iter().for_each(|block| self.storage(block));
        let unmet: Diagnostics =
            settings.required_versions.iter().filter_map(|expr| self.unmet_version(expr)).collect();
        unmet.or_ok(()).map_err(|unmet| self.diagnostics = unmet).is_ok()
    }

    fn settings_of(&mut self, blocks: &mut Vec<Block>, is_override: bool) -> Settings {
        let mut settings = Settings::default();
        for Block { mut body, .. } in blocks.extract_if(.., |block| &*block.kind == "terraform") {
            settings.required_versions.extend(take(&mut body, "required_version"));
            self.language(&mut body);
            for block in self.blocks(&mut body, "required_providers", 0) {
                match settings.required_providers.replace(block.body.span.clone()) {
                    Some(earlier) if !is_override => {
                        self.duplicate("block", &block.kind, earlier, &block.body.span)
                    }
                    _ => self.required_providers(block.body),
                }
            }
            for block in
                [self.blocks(&mut body, "backend", 1), self.blocks(&mut body, "cloud", 0)].concat()
            {
                let span = block.body.span.clone();
                if let Some(earlier) = settings.storage.replace(block) {
                    self.duplicate(
                        "backend configuration",
                        &earlier.kind,
                        earlier.body.span,
                        &span,
                    );
                }
            }
            self.blocks(&mut body, "encryption", 0)
                .into_iter()
                .for_each(|block| self.storage(block));
            for block in self.blocks(&mut body, "provider_meta", 1) {
                self.provider_meta(block, is_override);
            }
            let blocks = ["required_providers", "backend", "cloud", "encryption", "provider_meta"];
            self.refuse_rest(&body, &["required_version", "language", "experiments"], &blocks);
        }
        settings
    }

    fn unmet_version(&mut self, expr: &Expr) -> Option<Diagnostic> {
        let constraint = self.version_constraint(expr)?;
        let detail = format!(
            "The module requires version {constraint}, and opgraph follows the language of OpenTofu {COMPATIBLE_WITH}."
        );
        (version::meets(COMPATIBLE_WITH, &constraint) == Ok(false)).then(|| {
            Diagnostic::error("Unsupported OpenTofu version").with_detail(detail).at(&expr.span)
        })
    }

    fn language(&mut self, body: &mut Body) {
        if let Some(edition) = self.syntax(body, "language")
            && edition.as_keyword().as_deref() != Some("TF2021")
        {
            self.error(
                &edition.span,
                "Unsupported language edition",
                "The only edition is TF2021.",
            );
        }
        let experiments = self.syntax(body, "experiments");
        for experiment in self.list(experiments, "experiments") {
            self.error(
                &experiment.span,
                "Language experiments are not supported",
                "Remove it from \"experiments\".",
            );
        }
    }

    /// A block that says how the state is kept.
    fn storage(&mut self, Block { kind, labels, mut body }: Block) {
        match &*kind {
            _ if !self.is_root => {
                self.warn(&body.span, format!("Ignored {kind} block"), "Only the root module decides how state is kept.");
            }
            "backend" => {
                self.read_all_templates(&mut body);
                self.module.backend = Some(Backend { kind: labels[0].clone(), body });
            }
            "cloud" => self.error(&body.span, "The \"cloud\" block is not supported", "Use a backend block."),
            _ => self.error(
                &body.span,
                "State encryption is not supported",
                "The \"encryption\" block cannot be honoured, and state is never written unencrypted in its place.",
            ),
        }
    }

    fn provider_meta(&mut self, Block { labels, body, .. }: Block, is_override: bool) {
        let (name, span, is_json) = (&labels[0], body.span.clone(), body.is_json);
        self.check_provider_name(name, &span);
        let arguments = self.only_arguments(body);
        arguments.iter().for_each(|argument| self.check_closed(&argument.expr));
        let body = Body { arguments, is_json, ..Body::empty(span.clone()) };
        if let Some(earlier) =
            self.module.provider_metas.insert(name.clone(), body).filter(|_| !is_override)
        {
            self.duplicate("provider_meta block", name, earlier.span, &span);
        }
    }
}
