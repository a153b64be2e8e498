//! OpenTofu's two items in DynamoDB: the lock, and the digest of the state.

use crate::backend::aws::{Account, Service};
use crate::backend::objects::{Digest, Holder, Lock};
use crate::backend::web::Response;
use crate::state::{LockInfo, StoreCall, StoreError};
use md5::{Digest as _, Md5};
use serde_json::{Value as Json, json};
use std::sync::Arc;

pub(super) struct Table {
    pub account: Arc<Account>,
    pub name: String,
    /// The bucket and the state's key, which is the lock item's id.
    pub path: String,
}

impl Table {
    fn digest_id(&self) -> String {
        format!("{}-md5", self.path)
    }

    /// `None` if the input's condition does not hold.
    async fn call(
        &self,
        operation: &str,
        id: &str,
        mut input: Json,
    ) -> Result<Option<Response>, StoreError> {
        input["TableName"] = json!(self.name);
        let place = if operation == "PutItem" { "Item" } else { "Key" };
        input[place]["LockID"] = json!({"S": id});
        let outcome = match self.account.call(Service::DynamoDb, operation, &input).await {
            Ok(response) if response.code() == "ConditionalCheckFailedException" => {
                return Ok(None);
            }
            outcome => outcome.and_then(Response::accepted),
        };
        let action = format!("{operation} of {id:?} in the DynamoDB table {:?}", self.name);
        outcome.map(Some).map_err(|error| error.during(action))
    }

    /// `None` if there is no such item. Empty if it lacks the attribute.
    async fn get(&self, id: &str, attribute: &str) -> Result<Option<String>, StoreError> {
        let Some(response) = self.call("GetItem", id, json!({"ConsistentRead": true})).await?
        else {
            return Ok(None);
        };
        let answer: Json = response.json()?;
        let text = |item: &Json| item[attribute]["S"].as_str().unwrap_or_default().to_owned();
        Ok(answer.get("Item").filter(|item| item.get("LockID").is_some()).map(text))
    }
}

impl Lock for Table {
    fn acquire<'a>(&'a self, note: &'a LockInfo) -> StoreCall<'a, bool> {
        Box::pin(async move {
            let input = json!({
                "Item": {"Info": {"S": note.to_json(&self.path)}},
                "ConditionExpression": "attribute_not_exists(LockID)",
            });
            Ok(self.call("PutItem", &self.path, input).await?.is_some())
        })
    }

    fn holder(&self) -> StoreCall<'_, Option<Holder>> {
        Box::pin(async move {
            let note = self.get(&self.path, "Info").await?;
            Ok(note.map(|note| Holder::new(note.as_bytes(), note.clone())))
        })
    }

    fn release<'a>(&'a self, holder: &'a Holder) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let input = json!({
                "ConditionExpression": "Info = :held",
                "ExpressionAttributeValues": {":held": {"S": holder.receipt}},
            });
            self.call("DeleteItem", &self.path, input).await.map(drop)
        })
    }
}

impl Digest for Table {
    fn check<'a>(&'a self, state: &'a [u8]) -> StoreCall<'a, ()> {
        Box::pin(async move {
            // As in OpenTofu, a reader needs no right to the table.
            let Ok(Some(expected)) = self.get(&self.digest_id(), "Digest").await else {
                return Ok(());
            };
            let found = hex::encode(Md5::digest(state));
            if expected.len() != found.len() || expected.eq_ignore_ascii_case(&found) {
                return Ok(());
            }
            let what = if state.is_empty() {
                "is missing".into()
            } else {
                format!("has the digest {found}")
            };
            Err(StoreError::failed(format!(
                "the state {what}, and the item {:?} of the DynamoDB table {:?} expects {expected}. If the \
                 state is as it should be, delete that item",
                self.digest_id(),
                self.name
            )))
        })
    }

    fn set<'a>(&'a self, state: &'a [u8]) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let input = json!({"Item": {"Digest": {"S": hex::encode(Md5::digest(state))}}});
            self.call("PutItem", &self.digest_id(), input).await.map(drop)
        })
    }

    fn clear(&self) -> StoreCall<'_, ()> {
        Box::pin(
            async move { self.call("DeleteItem", &self.digest_id(), json!({})).await.map(drop) },
        )
    }
}
