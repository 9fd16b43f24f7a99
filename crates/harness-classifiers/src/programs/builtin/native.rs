//! CMake, Swift and .NET. No flag here names a compiler, a script or a property of MSBuild's.

use super::entry::{Entry, builds};

const SWIFT: &str = "-q -v -c={debug,release} --configuration={debug,release} --package-path=directory \
    --quiet --verbose";
// MSBuild takes `;` in a value as the start of another property.
const DOTNET: &str = "-c=name -f=name -v=name --configuration=name --framework=name --no-restore \
    --nologo --verbosity=name";

pub(super) const ENTRIES: &[Entry] = &[
    builds("cmake|ctest|dotnet|ninja|swift", "").requires("--version"),
    builds("cmake", "read?")
        .flags_anywhere(&[
            "-B=write -S=read -G={Ninja,Xcode} -GNinja --fresh --preset=name -DBUILD_TESTING=?name",
            "-DCMAKE_BUILD_TYPE=?name -DCMAKE_EXPORT_COMPILE_COMMANDS=?name",
        ])
        .ungrouped(),
    // `--target` takes every word that follows, so there are no operands.
    builds("cmake", "")
        .requires("--build=write")
        .flags_anywhere(&[
            "-j -j2 -j4 -j8 -t=task -v --config=name --parallel --target=task --verbose",
        ])
        .ungrouped(),
    builds("cmake", "")
        .requires("--build=write")
        .flags_anywhere(&[
            "-j=count -t=task -v --config=name --parallel=count --target=task --verbose",
        ])
        .ungrouped(),
    builds("ctest", "")
        .flags_anywhere(&[
            "-N -V -VV -C=name -E=text -j=count -j2 -j4 -j8 -L=text -R=text --output-on-failure",
            "--parallel=count --preset=name --rerun-failed --stop-on-failure --test-dir=directory",
            "--timeout=count --verbose",
        ])
        .ungrouped(),
    builds("ninja", "task*").flags_anywhere(&["-n -v -C=directory -j=count -k=count"]),
    builds("swift build", "")
        .flags_anywhere(&[SWIFT, "--build-tests --product=name --target=name"])
        .ungrouped(),
    builds("swift test", "")
        .flags_anywhere(&[
            SWIFT,
            "--enable-code-coverage --filter=text --list-tests --parallel --skip=text --skip-build",
        ])
        .ungrouped(),
    builds("swiftlint", "").flags_anywhere(&["--fix --quiet --strict"]),
    builds("swiftlint lint", "write*").flags_anywhere(&["--fix --quiet --strict"]),
    builds("swiftformat", "write+").flags_anywhere(&["--lint --quiet"]),
    builds("dotnet build", "local?")
        .flags_anywhere(&[DOTNET, "--no-dependencies --no-incremental"])
        .ungrouped(),
    builds("dotnet test", "local?")
        .flags_anywhere(&[DOTNET, "-t --filter=text --list-tests --no-build"])
        .ungrouped(),
    builds("dotnet format", "local?")
        .flags_anywhere(&["--no-restore --verbosity=name --verify-no-changes"])
        .ungrouped(),
];
