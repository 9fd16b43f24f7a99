//! The three kinds of method that are the same everywhere but for a field's name.

/// `name -> Type = field;` is a public method that gives `self.field`.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $type:ty = $(&$($_:lifetime)?)? $field:ident $(.$more:ident $(($($none:tt)?))?)*;)*) => {
        $($(#[$doc])* pub fn $name(&self) -> $type {
            $(&$($_)?)? self.$field $(.$more $(($($none)?))?)*
        })*
    };
}

/// `name(argument: Type) => field = value;` is a public method that gives `self` with that field set.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($($argument:tt)*) => $($field:ident).+ = $value:expr;)*) => {
        $($(#[$doc])* pub fn $name(mut self, $($argument)*) -> Self {
            self.$($field).+ = $value;
            self
        })*
    };
}

/// A `Debug` that shows only the fields that are listed, for a type that may hold a call's text.
macro_rules! debug_only {
    ($type:ident, |$it:pat_param| $($field:ident: $value:expr),*) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $it = self;
                f.debug_struct(stringify!($type))$(.field(stringify!($field), &$value))*.finish_non_exhaustive()
            }
        }
    };
}
