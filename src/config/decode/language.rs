//! What a module says of the language that it is written in, read as OpenTofu 1.12 does.

use super::Decoder;
use super::fields::take;
use crate::config::{Block, Body, Expr};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::version;

/// The newest OpenTofu release whose language can be read. Formats and messages to providers still name an
/// older one.
const OPENTOFU: &str = "1.12.6";
const OPGRAPH: &str = env!("CARGO_PKG_VERSION");
const EDITION: &str = "tofu2024";

impl Decoder<'_> {
    /// Takes out the `language` blocks and their forerunners in `terraform` blocks. Gives an error for each
    /// version constraint that is not met.
    pub(super) fn language(
        &mut self,
        blocks: &mut Vec<Block>,
        overrides: &mut [Vec<Block>],
    ) -> Diagnostics {
        let mut unmet = Diagnostics::new();
        for block in blocks.iter_mut().chain(overrides.iter_mut().flatten()) {
            if &*block.kind == "terraform" {
                unmet.extend(self.older_settings(&mut block.body));
            }
        }
        for block in blocks.extract_if(.., |block| &*block.kind == "language") {
            unmet.extend(self.language_block(block.body));
        }
        unmet
    }

    /// In a `.tf` file these are meant for Terraform, whose versions are numbered differently.
    fn older_settings(&mut self, body: &mut Body) -> Option<Diagnostic> {
        take(body, "language");
        if let Some(experiments) = take(body, "experiments") {
            let detail = "They are Terraform's, and have no effect here.";
            self.warn(&experiments.span, "Language experiments are ignored", detail);
        }
        let required = take(body, "required_version")?;
        let file = &required.span.source().name;
        if !file.ends_with(".tofu") && !file.ends_with(".tofu.json") {
            return None;
        }
        self.unmet_version(&required, "OpenTofu", OPENTOFU)
    }

    fn language_block(&mut self, mut body: Body) -> Diagnostics {
        if let Some(edition) = self.syntax(&mut body, "edition")
            && edition.as_keyword().as_deref() != Some(EDITION)
        {
            let detail = format!("The only edition is {EDITION}.");
            self.unsupported(&edition.span, "Unsupported language edition", detail);
        }
        let experiments = self.syntax(&mut body, "experiments");
        for experiment in self.list(experiments, "experiments") {
            let detail = "Remove it from \"experiments\".";
            self.unsupported(&experiment.span, "Language experiments are not supported", detail);
        }
        let mut unmet = Diagnostics::new();
        // Any other name in these blocks is for other software.
        for mut block in self.blocks(&mut body, "compatible_with", 0) {
            for (name, product, version) in
                [("opentofu", "OpenTofu", OPENTOFU), ("opgraph", "opgraph", OPGRAPH)]
            {
                if let Some(required) = take(&mut block.body, name) {
                    unmet.extend(self.unmet_version(&required, product, version));
                }
            }
        }
        self.refuse_rest(&body, &["edition", "experiments"], &["compatible_with"]);
        unmet
    }

    fn unmet_version(&mut self, expr: &Expr, product: &str, version: &str) -> Option<Diagnostic> {
        let constraint = self.version_constraint(expr)?;
        if version::meets(version, &constraint) == Ok(true) {
            return None;
        }
        let detail =
            format!("The module requires {constraint}, and is read as by {product} {version}.");
        Some(
            Code::Unsupported
                .error(format!("Unsupported {product} version"))
                .with_detail(detail)
                .at(&expr.span),
        )
    }
}
