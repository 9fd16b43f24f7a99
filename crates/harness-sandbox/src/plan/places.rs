//! Where a machine keeps its programs, and its secrets among them.

use std::env;
use std::path::{self, Path, PathBuf};

use super::layout::{Layout, Mount};
use crate::error::{At, Error, Result};
use crate::terms::Terms;

/// The folders that a confinement is built around, with no link in their paths.
pub(crate) struct Places {
    pub(crate) workspace: PathBuf,
    pub(crate) state: PathBuf,
    pub(super) home: PathBuf,
}

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix/store /snap \
    /run/current-system /home/linuxbrew/.linuxbrew /sys/devices/system/cpu";

/// Root owns these, and so reads them with no capability.
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh \
    /etc/ssl/private /etc/pki/tls/private /etc/krb5.keytab /etc/kubernetes /etc/rancher \
    /etc/letsencrypt /etc/wireguard /etc/NetworkManager/system-connections /etc/apt/auth.conf \
    /etc/apt/auth.conf.d /etc/mysql/debian.cnf";

/// Under the home folder. Where a tool keeps credentials beside its programs, only its parts are here.
const TOOLCHAINS: &str = ".rustup .nvm .fnm .volta .bun .deno .pyenv .asdf .rbenv .rvm .gem/ruby \
    .sdkman/candidates .jdks .goenv .ghcup .opam .dotnet .swiftly .mix/archives .hex/packages \
    go/bin go/pkg sdk miniconda3 miniforge3 anaconda3 micromamba .conda/envs .virtualenvs \
    .local/bin .local/lib .local/pipx .local/share/mise .local/share/fnm .local/share/pnpm \
    .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs \
    .local/share/gem/ruby .local/state/mise/trusted-configs .m2/repository .nuget/packages \
    .cache/node/corepack .cache/ms-playwright .cache/pypoetry/virtualenvs .tool-versions \
    .gitignore .gitignore_global .config/git/ignore .config/git/attributes";
const CARGO_PARTS: [&str; 3] = ["bin", "git", "registry"];
/// Each names a toolchain that may be anywhere.
pub(super) const TOOLCHAIN_VARIABLES: &str = "ANDROID_HOME ASDF_DATA_DIR CONDA_PREFIX DOTNET_ROOT \
    GEM_HOME GOMODCACHE GOROOT JAVA_HOME MISE_DATA_DIR NVM_DIR PYENV_ROOT RBENV_ROOT RUSTUP_HOME \
    VIRTUAL_ENV VOLTA_HOME";
/// What the programs in a `bin` folder look for beside it.
const BESIDE_BIN: [&str; 4] = ["lib", "libexec", "include", "pyvenv.cfg"];

/// The system's own folders, which is all that a shell needs.
pub(crate) fn system() -> Layout {
    let mut layout = Layout::default();
    for given in SYSTEM.split(' ').map(Path::new) {
        if let Ok(real) = given.canonicalize() {
            layout.set(&real, Mount::Readable);
            layout.alias(given, &real);
        }
    }
    layout
}

impl Places {
    pub(crate) fn find(terms: &Terms) -> Result<Self> {
        let workspace = terms.workspace.canonicalize().at(&terms.workspace)?;
        let given = env::home_dir().filter(|home| home.is_absolute() && home != Path::new("/"));
        let given = given.unwrap_or_else(|| "/nonexistent".into());
        let home = given.canonicalize().unwrap_or(given);
        if home.starts_with(&workspace) {
            let problem = "is the home folder or above it, and so no workspace";
            return Err(Error::unsuitable(&workspace, problem));
        }
        let state =
            terms.state.clone().unwrap_or_else(|| home.join(".local/state/harness-sandbox"));
        Ok(Self { workspace, state: path::absolute(&state).at(&state)?, home })
    }

    pub(super) fn temporary_folders(&self) -> impl Iterator<Item = PathBuf> {
        ["/tmp".into(), env::temp_dir()].into_iter()
    }

    /// Whether showing this folder would show all of the user's files.
    pub(super) fn is_too_wide(&self, folder: &Path) -> bool {
        self.home.starts_with(folder)
    }

    pub(super) fn toolchains(&self) -> Vec<PathBuf> {
        let mut all: Vec<_> = TOOLCHAINS.split(' ').map(|name| self.home.join(name)).collect();
        all.extend(CARGO_PARTS.map(|part| self.cargo_home().join(part)));
        all.extend(TOOLCHAIN_VARIABLES.split(' ').filter_map(env::var_os).map(PathBuf::from));
        all.extend(paths_in("GOPATH").into_iter().map(|folder| folder.join("pkg")));
        for folder in paths_in("PATH") {
            let prefix = folder.parent().filter(|it| folder.ends_with("bin") && *it != self.home);
            all.extend(prefix.iter().flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name))));
            all.push(folder);
        }
        all.retain(|path| path.is_absolute());
        // Outermost first, so that what is inside needs no mount.
        all.sort_unstable();
        all.dedup();
        all
    }

    /// What a build or `git status` would go wrong without. Any of them can hold a token.
    pub(super) fn settings(&self) -> Vec<PathBuf> {
        let cargo = ["config.toml", "config"].map(|name| self.cargo_home().join(name));
        let mise = self.home.join(".config/mise/config.toml");
        self.git_settings().into_iter().chain(cargo).chain([mise]).collect()
    }

    pub(super) fn git_settings(&self) -> [PathBuf; 2] {
        [".gitconfig", ".config/git/config"].map(|name| self.home.join(name))
    }

    pub(super) fn secrets(&self) -> Vec<PathBuf> {
        let is_root = rustix::process::geteuid().is_root();
        let system = SYSTEM_SECRETS.split(' ').filter(|_| is_root).map(PathBuf::from);
        let cargo = ["credentials.toml", "credentials"].map(|name| self.cargo_home().join(name));
        system.chain(cargo).collect()
    }

    /// Go builds nothing without a cache that it can write, and everything anew with an empty one.
    pub(super) fn build_cache(&self) -> Option<PathBuf> {
        Some(self.home.join(".cache/go-build")).filter(|cache| cache.is_dir())
    }

    fn cargo_home(&self) -> PathBuf {
        env::var_os("CARGO_HOME").map_or_else(|| self.home.join(".cargo"), PathBuf::from)
    }
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}
