//! Signature version 4.

use super::Service;
use crate::backend::cloud::from_reqsign;
use crate::backend::web::Authorize;
use crate::state::{StoreCall, StoreError};
use bytes::Bytes;
use http::HeaderValue;
use http::request::Parts;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::{Context, SignRequest};
use ring::digest::{SHA256, digest};

pub(super) struct Signer<'a> {
    pub context: &'a Context,
    pub service: Service,
    pub region: &'a str,
    pub credential: &'a Credential,
}

impl Authorize for Signer<'_> {
    fn authorize<'a>(&'a self, request: &'a mut Parts, body: &'a Bytes) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let hash = HeaderValue::try_from(hex::encode(digest(&SHA256, body)));
            request.headers.insert("x-amz-content-sha256", hash.map_err(StoreError::failed)?);
            let signer = RequestSigner::new(self.service.name(), self.region);
            let signed = signer.sign_request(self.context, request, Some(self.credential), None);
            signed.await.map_err(from_reqsign)
        })
    }
}
