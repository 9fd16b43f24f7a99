//! A crate's modules as they are compiled without tests, and what each of them names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, UseTree};

use crate::error::Result;

/// A module's place in its crate, such as `["ledger", "rows"]`, or a path as it is written.
pub(crate) type Segments = Vec<String>;

#[derive(Default)]
pub(crate) struct Crate {
    pub(crate) modules: BTreeMap<Segments, Module>,
}

/// One file. A module that is written inline counts as part of it.
#[derive(Default)]
pub(crate) struct Module {
    pub(crate) file: PathBuf,
    /// What each name from a `use` stands for.
    pub(crate) imported: BTreeMap<String, Segments>,
    /// The paths that its code and its private `use` items name. A re-export alone needs nothing.
    pub(crate) paths: BTreeSet<Segments>,
    /// The lines that have more than comments and tests.
    pub(crate) code_lines: usize,
}

impl Crate {
    /// `root` is its `lib.rs` or `main.rs`.
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let mut found = Self::default();
        found.add(Vec::new(), root, root.parent().ok_or("a crate's root has no folder")?)?;
        Ok(found)
    }

    fn add(&mut self, place: Segments, file: &Path, folder: &Path) -> Result {
        let failed = |error: &dyn std::error::Error| format!("{}: {error}", file.display());
        let text = fs::read_to_string(file).map_err(|error| failed(&error))?;
        let syntax = syn::parse_file(&text).map_err(|error| failed(&error))?;

        let mut reader = Reader::default();
        reader.visit_file(&syntax);
        let mut lines = BTreeSet::new();
        add_lines(syntax.to_token_stream(), &mut lines);
        let code_lines = lines.difference(&reader.skipped_lines).count();

        for child in reader.children {
            let (flat, folder) = (folder.join(format!("{child}.rs")), folder.join(&child));
            let file = if flat.exists() { flat } else { folder.join("mod.rs") };
            self.add([&place[..], &[child]].concat(), &file, &folder)?;
        }
        self.modules.insert(place, Module { file: file.into(), code_lines, ..reader.module });
        Ok(())
    }
}

#[derive(Default)]
struct Reader {
    module: Module,
    children: Vec<String>,
    skipped_lines: BTreeSet<usize>,
    /// How many inline modules we are in. Each takes up one `super`.
    depth: usize,
}

impl Reader {
    fn name(&mut self, mut path: Segments) {
        let inline = path.iter().take(self.depth).take_while(|word| *word == "super").count();
        self.module.paths.insert(path.split_off(inline));
    }

    fn import(&mut self, mut path: Segments, tree: &UseTree, is_reexport: bool) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                let each = |tree| self.import(path.clone(), tree, is_reexport);
                return group.items.iter().for_each(each);
            }
            // Nothing says which of its names the code uses, so even a re-export counts.
            UseTree::Glob(_) => return self.name([path, vec!["*".into()]].concat()),
            UseTree::Name(leaf) => {
                path.extend((leaf.ident != "self").then(|| leaf.ident.to_string()));
                path.last().cloned().unwrap_or_default()
            }
            UseTree::Rename(leaf) => {
                path.extend((leaf.ident != "self").then(|| leaf.ident.to_string()));
                leaf.rename.to_string()
            }
        };
        if self.depth == 0 {
            self.module.imported.insert(name, path.clone());
        }
        if !is_reexport {
            self.name(path);
        }
    }

    /// Finds the paths in what only a macro can parse.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 {
                self.name(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(word) => path.push(word.to_string()),
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => {}
            }
        }
        self.name(path);
    }

    /// Whether `code` is for tests alone. If so, its lines are not counted.
    fn skips(&mut self, code: &impl ToTokens) -> bool {
        let outer = |input: syn::parse::ParseStream<'_>| {
            let attributes = input.call(Attribute::parse_outer)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let attributes = syn::parse::Parser::parse2(outer, code.to_token_stream());
        let is_test = attributes.unwrap_or_default().iter().any(is_for_tests);
        if is_test {
            add_lines(code.to_token_stream(), &mut self.skipped_lines);
        }
        is_test
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        match item {
            _ if self.skips(item) => {}
            Item::Mod(module) if module.content.is_none() => {
                self.children.push(module.ident.to_string());
            }
            Item::Mod(module) => {
                self.depth += 1;
                visit::visit_item_mod(self, module);
                self.depth -= 1;
            }
            Item::Use(item) => {
                let is_reexport = !matches!(item.vis, syn::Visibility::Inherited);
                self.import(Vec::new(), &item.tree, is_reexport);
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        if !self.skips(item) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.name(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    /// `pub(super)` names a module, and needs nothing of it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// `#[cfg(test)]`, or `#[cfg(all(test, …))]`.
fn is_for_tests(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else { return false };
    let condition = list.tokens.to_string().replace(' ', "");
    list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
}

/// Adds the number of each line that has a token. A doc comment is a `doc` attribute by now.
fn add_lines(tokens: TokenStream, lines: &mut BTreeSet<usize>) {
    let mut marks = Vec::new();
    for token in tokens {
        let (first, last) = (token.span().start().line, token.span().end().line);
        match token {
            TokenTree::Punct(mark) if matches!(mark.as_char(), '#' | '!') => marks.push(first),
            TokenTree::Group(group) if !marks.is_empty() && is_doc(&group) => marks.clear(),
            TokenTree::Group(group) => {
                lines.extend(marks.drain(..).chain([first, last]));
                add_lines(group.stream(), lines);
            }
            _ => lines.extend(marks.drain(..).chain(first..=last)),
        }
    }
}

fn is_doc(group: &proc_macro2::Group) -> bool {
    let first = group.stream().into_iter().next();
    group.delimiter() == Delimiter::Bracket
        && matches!(first, Some(TokenTree::Ident(word)) if word == "doc")
}

/// A crate made of these files, of which the first is its root.
#[cfg(test)]
pub(crate) fn crate_of(files: &[(&str, &str)]) -> Crate {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    Crate::read(&folder.path().join(files[0].0)).unwrap()
}
