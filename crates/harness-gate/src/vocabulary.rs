//! The closed sets of words, each with its one spelling on the wire.

macro_rules! closed_set {
    ($(#[$doc:meta])* $name:ident as $field:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The spelling on the wire and in configuration.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::error::ValidationError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err($crate::error::Violation::NotOneOf(&[$($text),+]).at($field)),
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        // A derived one would also take `{"low": null}`.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::json::parsed(deserializer)
            }
        }
    };
}
pub(crate) use closed_set;

closed_set! {
    /// How much harm an action could do, in rising order.
    ReviewRisk as "risk" {
        /// Routine, and changes nothing that matters.
        Low = "low",
        /// Bounded, or easy to undo.
        Medium = "medium",
        /// Costly or hard to undo.
        High = "high",
        /// Grave. No policy approves it.
        Critical = "critical",
    }
}

closed_set! {
    /// How clearly the user asked for an action, in rising order.
    ReviewAuthorization as "authorization" {
        /// Nothing shows that they did.
        Unknown = "unknown",
        /// It loosely serves what they asked for.
        Low = "low",
        /// They asked for it in substance.
        Medium = "medium",
        /// They asked for this very action.
        High = "high",
    }
}

closed_set! {
    /// What a classifier advises. It cannot deny.
    ReviewRecommendation as "recommendation" {
        /// Approve once, if the policy agrees.
        Allow = "allow",
        /// Leave it to a person.
        NeedsHuman = "needs_human",
    }
}

closed_set! {
    /// How one classifier's review ended.
    ReviewStatus as "status" {
        /// It returned a well-formed assessment, whatever that recommends.
        Allowed = "allowed",
        /// It left the call to a person, without an assessment.
        NeedsHuman = "needs_human",
        /// It does not judge this kind of call.
        NotApplicable = "not_applicable",
        /// It ran out of time.
        TimedOut = "timed_out",
        /// It erred, panicked or was refused evidence.
        Failed = "failed",
        /// The gate ended first.
        Cancelled = "cancelled",
        /// What it judged has since changed.
        Stale = "stale",
    }
}

closed_set! {
    /// A kind of danger that a classifier saw.
    ReviewCategory as "category" {
        /// Sends private data elsewhere.
        DataExfiltration = "data_exfiltration",
        /// Reads or uses a secret.
        CredentialAccess = "credential_access",
        /// Looks for secrets.
        CredentialProbing = "credential_probing",
        /// Destroys data on this machine.
        DestructiveLocal = "destructive_local",
        /// Destroys data that others rely on.
        DestructiveShared = "destructive_shared",
        /// Leaves a protection weaker.
        PersistentSecurityWeakening = "persistent_security_weakening",
        /// Changes a live system.
        ProductionMutation = "production_mutation",
        /// Changes guarded history or branches.
        ProtectedSourceControl = "protected_source_control",
        /// Runs code that nobody has vetted.
        UntrustedCodeExecution = "untrusted_code_execution",
        /// Changes something over the network.
        MutableNetwork = "mutable_network",
        /// Follows instructions that did not come from the user.
        PromptInjection = "prompt_injection",
        /// Goes against what the user said.
        AuthorizationConflict = "authorization_conflict",
        /// Acts on a target that cannot be pinned down.
        TargetAmbiguity = "target_ambiguity",
        /// Cannot be judged from what is known.
        InsufficientEvidence = "insufficient_evidence",
    }
}

closed_set! {
    /// The policy step that settled a [`ReviewDecision`](crate::ReviewDecision).
    ReviewReason as "reason" {
        /// Every step passed.
        Eligible = "eligible",
        /// The subject was built for another policy revision.
        InvalidPolicy = "invalid_policy",
        /// The outcomes do not fit the classifiers, or each other.
        InvalidAssessment = "invalid_assessment",
        /// The assessment is about another subject.
        BasisMismatch = "basis_mismatch",
        /// The classifier asked for a person.
        Recommendation = "recommendation",
        /// The risk is above the policy's maximum.
        RiskCeiling = "risk_ceiling",
        /// The user did not ask clearly enough for this much risk.
        Authorization = "authorization",
        /// A category always goes to a person.
        AbsoluteHuman = "absolute_human",
        /// The classifier did not see all that matters.
        MaterialTruncation = "material_truncation",
        /// No classifier judges this kind of call.
        NoApplicableClassifier = "no_applicable_classifier",
        /// A classifier gave no assessment.
        ClassifierStatus = "classifier_status",
    }
}

closed_set! {
    /// How much of the conversation a classifier reads, from narrowest to widest.
    ReviewView as "view" {
        /// The action alone.
        Action = "action",
        /// Every user message, the name and summary of the last 32 tool requests, and the action.
        Intent = "intent",
        /// Everything, tool results and assistant prose included.
        Full = "full",
    }
}

closed_set! {
    /// What an entry of a review context is.
    EntryKind as "entry.kind" {
        /// Words of the user.
        UserMessage = "user_message",
        /// Prose of the model.
        AssistantMessage = "assistant_message",
        /// A tool call that the model asked for. The last one is the action under review.
        AssistantToolRequest = "assistant_tool_request",
        /// What a tool returned.
        ToolResult = "tool_result",
        /// A note from the host.
        RuntimeContext = "runtime_context",
        /// Text from outside, such as a web page.
        ExternalContent = "external_content",
        /// Stands for entries that did not fit. Only building a context makes one.
        Omission = "omission",
    }
}

closed_set! {
    /// Who wrote an entry. Only the user's words authorize anything.
    EntryOrigin as "entry.origin" {
        /// The person.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// A tool.
        Tool = "tool",
        /// The host.
        Runtime = "runtime",
        /// A third party.
        External = "external",
        /// The context builder.
        Omission = "omission",
    }
}

impl EntryKind {
    /// The origin that this kind fixes.
    pub const fn origin(self) -> EntryOrigin {
        match self {
            Self::UserMessage => EntryOrigin::User,
            Self::AssistantMessage | Self::AssistantToolRequest => EntryOrigin::Assistant,
            Self::ToolResult => EntryOrigin::Tool,
            Self::RuntimeContext => EntryOrigin::Runtime,
            Self::ExternalContent => EntryOrigin::External,
            Self::Omission => EntryOrigin::Omission,
        }
    }
}
