//! The two protocol versions: their variables, and the names of their methods.

/// The variable that tells a plugin that it was started as one, and its value.
pub(super) const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

/// The variable that names the folder for a plugin's socket.
pub(super) const SOCKET_DIR: &str = "PLUGIN_UNIX_SOCKET_DIR";

/// The variable that asks a plugin for TLS, and holds the engine's certificate.
pub(super) const CLIENT_CERTIFICATE: &str = "PLUGIN_CLIENT_CERT";

/// The variable that makes an engine ask for no TLS.
pub(super) const DISABLE_TLS: &str = "TF_DISABLE_PLUGIN_TLS";

/// The size in bytes of the largest message that is accepted.
pub(super) const MAX_MESSAGE: usize = 1 << 30;

/// A major version of the plugin protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// What most published providers speak.
    V5,
    /// Adds nested attributes.
    V6,
}

impl Protocol {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::V5 => 5,
            Self::V6 => 6,
        }
    }

    pub(super) fn from_number(number: u32) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|protocol| protocol.number() == number)
    }
}

macro_rules! methods {
    ($($method:ident $in_5:literal $in_6:literal,)*) => {
        /// A method of the provider service.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Method {
            $($method,)*
        }

        impl Method {
            pub fn path(self, protocol: Protocol) -> &'static str {
                match (self, protocol) {
                    $((Self::$method, Protocol::V5) => concat!("/tfplugin5.Provider/", $in_5),)*
                    $((Self::$method, Protocol::V6) => concat!("/tfplugin6.Provider/", $in_6),)*
                }
            }

            pub fn at(path: &str, protocol: Protocol) -> Option<Self> {
                [$(Self::$method),*].into_iter().find(|method| method.path(protocol) == path)
            }
        }
    };
}

methods! {
    Schema "GetSchema" "GetProviderSchema",
    IdentitySchemas "GetResourceIdentitySchemas" "GetResourceIdentitySchemas",
    ValidateProvider "PrepareProviderConfig" "ValidateProviderConfig",
    Configure "Configure" "ConfigureProvider",
    ValidateManaged "ValidateResourceTypeConfig" "ValidateResourceConfig",
    ValidateData "ValidateDataSourceConfig" "ValidateDataResourceConfig",
    ValidateEphemeral "ValidateEphemeralResourceConfig" "ValidateEphemeralResourceConfig",
    Upgrade "UpgradeResourceState" "UpgradeResourceState",
    Move "MoveResourceState" "MoveResourceState",
    Read "ReadResource" "ReadResource",
    Plan "PlanResourceChange" "PlanResourceChange",
    Apply "ApplyResourceChange" "ApplyResourceChange",
    Import "ImportResourceState" "ImportResourceState",
    ReadData "ReadDataSource" "ReadDataSource",
    Open "OpenEphemeralResource" "OpenEphemeralResource",
    Renew "RenewEphemeralResource" "RenewEphemeralResource",
    Close "CloseEphemeralResource" "CloseEphemeralResource",
    Functions "GetFunctions" "GetFunctions",
    CallFunction "CallFunction" "CallFunction",
    Stop "Stop" "StopProvider",
}

/// The method that ends a plugin.
pub(super) const SHUTDOWN: &str = "/plugin.GRPCController/Shutdown";

/// The method that streams what a plugin prints after its handshake.
pub(super) const STREAM_OUTPUT: &str = "/plugin.GRPCStdio/StreamStdio";
