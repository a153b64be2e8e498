//! `terraform` blocks.

use super::Decoder;

use crate::config::{Backend, Block, Body};

/// The kind of file that a block is in. An override file may repeat what an earlier one said.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Ordinary,
    Override,
}

impl Decoder<'_> {
    /// Takes out and decodes the `terraform` and `language` blocks. False if the module is for another version
    /// of the language, which makes any other complaint beside the point.
    pub(super) fn settings(
        &mut self,
        blocks: &mut Vec<Block>,
        overrides: &mut [Vec<Block>],
    ) -> bool {
        let unmet = self.language(blocks, overrides);
        if !unmet.is_empty() {
            self.diagnostics = unmet;
            return false;
        }
        let mut storage = self.settings_of(blocks, Origin::Ordinary);
        for file in overrides {
            storage = self.settings_of(file, Origin::Override).or(storage);
        }
        if let Some(block) = storage {
            self.storage(block);
        }
        true
    }

    /// Decodes the `terraform` blocks of some files, and gives their `backend` or `cloud` block.
    fn settings_of(&mut self, blocks: &mut Vec<Block>, origin: Origin) -> Option<Block> {
        let mut storage = None;
        let mut required_providers = None;
        for Block { mut body, .. } in blocks.extract_if(.., |block| &*block.kind == "terraform") {
            for block in self.blocks(&mut body, "required_providers", 0) {
                match required_providers.replace(block.body.span.clone()) {
                    Some(earlier) if origin == Origin::Ordinary => {
                        self.duplicate("block", &block.kind, earlier, &block.body.span)
                    }
                    _ => self.required_providers(block.body),
                }
            }
            for block in
                [self.blocks(&mut body, "backend", 1), self.blocks(&mut body, "cloud", 0)].concat()
            {
                let span = block.body.span.clone();
                if let Some(earlier) = storage.replace(block) {
                    self.duplicate(
                        "backend configuration",
                        &earlier.kind,
                        earlier.body.span,
                        &span,
                    );
                }
            }
            for block in self.blocks(&mut body, "encryption", 0) {
                if let Some(earlier) = self.module.encryption.first()
                    && origin == Origin::Ordinary
                {
                    self.duplicate("block", &block.kind, earlier.span.clone(), &block.body.span);
                }
                self.storage(block);
            }
            for block in self.blocks(&mut body, "provider_meta", 1) {
                self.provider_meta(block, origin);
            }
            let blocks = ["required_providers", "backend", "cloud", "encryption", "provider_meta"];
            self.refuse_rest(&body, &["required_version", "language", "experiments"], &blocks);
        }
        storage
    }

    /// A block that says how the state is kept.
    fn storage(&mut self, Block { kind, labels, mut body }: Block) {
        match &*kind {
            _ if !self.is_root => {
                self.warn(
                    &body.span,
                    format!("Ignored {kind} block"),
                    "Only the root module decides how state is kept.",
                );
            }
            "backend" => {
                self.read_all_templates(&mut body);
                self.module.backend = Some(Backend { kind: labels[0].clone(), body });
            }
            "cloud" => self.unsupported(
                &body.span,
                "The \"cloud\" block is not supported",
                "Use a backend block.",
            ),
            _ => self.module.encryption.push(body),
        }
    }

    fn provider_meta(&mut self, Block { labels, body, .. }: Block, origin: Origin) {
        let name = &labels[0];
        let span = body.span.clone();
        let is_json = body.is_json;
        self.check_provider_name(name, &span);
        let arguments = self.only_arguments(body);
        for argument in &arguments {
            self.check_closed(&argument.expr);
        }
        let body = Body { arguments, is_json, ..Body::empty(span.clone()) };
        if let Some(earlier) = self.module.provider_metas.insert(name.clone(), body)
            && origin == Origin::Ordinary
        {
            self.duplicate("provider_meta block", name, earlier.span, &span);
        }
    }
}
