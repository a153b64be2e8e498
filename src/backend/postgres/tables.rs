//! The names of the two tables, and their creation.

use super::connection::{Connection, column, text};
use crate::backend::Settings;
use crate::diag::Diagnostic;
use crate::state::StoreError;

const JOURNAL_SUFFIX: &str = "_journal";
/// PostgreSQL cuts longer names short, which could give both tables the same.
const LONGEST_NAME: usize = 63;
/// The advisory lock under which tables are made, since `IF NOT EXISTS` fails in a race.
const SETUP_LOCK: i64 = i64::from_be_bytes(*b"\xffopgraph");

/// The names are quoted, and ready to stand in a statement.
pub(super) struct Tables {
    pub states: String,
    pub journal: String,
    /// The advisory lock that OpenTofu holds for a whole run on a workspace that had no row.
    pub creation_lock: i64,
    schema: String,
    index: String,
    skips_schema: bool,
    skips_tables: bool,
    skips_index: bool,
}

pub(super) struct Found {
    pub has_states: bool,
    pub journal: JournalTable,
    has_schema: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JournalTable {
    Missing,
    /// This role may not read it.
    Denied,
    Readable,
}

impl Tables {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let mut name = |setting, variable, default: &str, longest: usize| {
            let name = settings.string(setting, &[variable])?.unwrap_or_else(|| default.into());
            if name.len() <= longest && !name.contains('\0') {
                return Ok(name);
            }
            let rule =
                format!("{setting:?} must be at most {longest} bytes long, and have no NUL in it.");
            Err(settings.error(rule).with_attribute(setting))
        };
        let schema = name("schema_name", "PG_SCHEMA_NAME", "terraform_remote_state", LONGEST_NAME)?;
        let table =
            name("table_name", "PG_TABLE_NAME", "states", LONGEST_NAME - JOURNAL_SUFFIX.len())?;
        let index = name("index_name", "PG_INDEX_NAME", "states_by_name", LONGEST_NAME)?;
        Ok(Self {
            states: format!("{}.{}", quoted(&schema), quoted(&table)),
            journal: format!("{}.{}", quoted(&schema), quoted(&(table.clone() + JOURNAL_SUFFIX))),
            creation_lock: -i64::from(fnv1(format!("{schema}\0{table}").as_bytes())),
            schema: quoted(&schema),
            index: quoted(&index),
            skips_schema: settings.flag("skip_schema_creation", &["PG_SKIP_SCHEMA_CREATION"])?,
            skips_tables: settings.flag("skip_table_creation", &["PG_SKIP_TABLE_CREATION"])?,
            skips_index: settings.flag("skip_index_creation", &["PG_SKIP_INDEX_CREATION"])?,
        })
    }

    pub async fn find(&self, connection: &mut Connection) -> Result<Found, StoreError> {
        let query = "SELECT to_regclass($1) IS NOT NULL, has_table_privilege(to_regclass($2), 'SELECT'), \
                     to_regnamespace($3) IS NOT NULL";
        let names = [text(&self.states), text(&self.journal), text(&self.schema)];
        let rows = connection.query(query, &names).await?;
        let journal = match column(rows.first(), 1)? {
            None => JournalTable::Missing,
            Some(false) => JournalTable::Denied,
            Some(true) => JournalTable::Readable,
        };
        Ok(Found {
            has_states: column(rows.first(), 0)?,
            journal,
            has_schema: column(rows.first(), 2)?,
        })
    }

    /// Makes OpenTofu's table if it is missing, so that a role with no right to create can use one that exists.
    pub async fn create_states(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let Self { states, schema, index, .. } = self;
        let found = self.find(connection).await?;
        if found.has_states {
            return Ok(());
        }
        let mut script = String::new();
        if !found.has_schema && !self.skips_schema {
            script += &format!("CREATE SCHEMA IF NOT EXISTS {schema}; ");
        }
        script += &format!(
            "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint; \
             CREATE TABLE IF NOT EXISTS {states} (id bigint NOT NULL \
             DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text); "
        );
        if !self.skips_index {
            script += &format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {states} (name); ");
        }
        self.create(connection, &script).await
    }

    /// Makes the journal's table. Whoever may read or write the states gets that right to it too, since a
    /// new table has none of another's grants.
    pub async fn create_journal(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let journal = &self.journal;
        let mut script = format!(
            "CREATE TABLE IF NOT EXISTS {journal} (name text, position bigint GENERATED ALWAYS AS IDENTITY, \
             data bytea NOT NULL, PRIMARY KEY (name, position)); "
        );
        let grants = "SELECT CASE a.privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'INSERT, DELETE' END, \
                      CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END \
                      FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a \
                      WHERE c.oid = to_regclass($1) AND a.privilege_type IN ('SELECT', 'UPDATE')";
        for grant in connection.query(grants, &[text(&self.states)]).await? {
            let rights: &str = column(Some(&grant), 0)?;
            let role: &str = column(Some(&grant), 1)?;
            script += &format!("GRANT {rights} ON {journal} TO {role}; ");
        }
        self.create(connection, &script).await
    }

    async fn create(&self, connection: &mut Connection, script: &str) -> Result<(), StoreError> {
        let missing = |why: &dyn std::fmt::Display| {
            let script = script.trim_end_matches([';', ' ']);
            StoreError::failed(format!("a table is missing and {why}; have someone run: {script}"))
        };
        if self.skips_tables {
            return Err(missing(&"skip_table_creation is set"));
        }
        match connection
            .script(&format!("SELECT pg_advisory_xact_lock({SETUP_LOCK}); {script}"))
            .await
        {
            Err(error) if error.is_denied() => Err(missing(&format!("cannot be made ({error})"))),
            outcome => outcome,
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn fnv1(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0x811c_9dc5, |hash: u32, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(*byte))
}
