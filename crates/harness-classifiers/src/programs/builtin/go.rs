//! Go. Not `-exec`, `-toolexec`, `-vettool`, `-overlay` or `-ldflags`, which choose what runs.

use super::entry::{Entry, builds, edits, reads};

const BUILD: &str = "-a -cover -race -trimpath -v -x -buildvcs=?text -covermode=text \
    -coverpkg=text -mod={readonly,vendor} -p=text -tags=text";

const VARIABLES: &str = "{CGO_ENABLED,GOARCH,GOBIN,GOCACHE,GOFLAGS,GOMOD,GOMODCACHE,GOOS,GOPATH,\
    GOROOT,GOVERSION,GOWORK}+";

pub(super) const ENTRIES: &[Entry] = &[
    reads("go version", ""),
    // Alone, it prints proxy settings, which can hold a password.
    reads("go env", VARIABLES),
    builds("go", "subcommand").flags_first(&["-C=directory"]).ungrouped(),
    reads("gofmt", "tree*").flags_first(&["-d -e -l -s"]).ungrouped(),
    edits("gofmt", "rewrite*").requires("-w").flags_first(&["-d -e -l -s"]).ungrouped(),
    builds("goimports|gofumpt", "write*").flags_first(&["-d -e -l -w -local=text"]).ungrouped(),
    builds("go build", "local*").flags_first(&[BUILD, "-o=write"]).ungrouped(),
    builds("go vet|fmt", "local*").flags_first(&[BUILD]).ungrouped(),
    builds("go test", "local*")
        .flags_anywhere(&[
            BUILD,
            "-benchmem -c -failfast -fullpath -json -short -bench=text -benchtime=text -count=text",
            "-coverprofile=write -cpu=text -cpuprofile=write -fuzz=text -fuzztime=text -list=text",
            "-memprofile=write -o=write -parallel=text -run=text -shuffle=text -skip=text",
            "-timeout=text -vet={off} --count=text --race --run=text",
        ])
        .ungrouped(),
    builds("go list", "local*")
        .flags_first(&[BUILD, "-deps -e -json -m -test -f=text"])
        .ungrouped(),
    builds("go doc", "local*").flags_first(&["-all -short -src -u"]).ungrouped(),
    builds("go mod graph|verify|why", "text*").flags_first(&["-m"]).ungrouped(),
    builds("go tool cover", "").requires("-func=read").ungrouped(),
    builds("staticcheck", "local*").flags_first(&["-checks=text -tags=text"]).ungrouped(),
    builds("golangci-lint run|fmt", "read*").flags_anywhere(&[
        "-v -c=read -D=text -E=text --build-tags=text --config=read --disable=text --enable=text",
        "--fast --fix --max-issues-per-linter=text --max-same-issues=text --new",
        "--new-from-rev=text --timeout=text --verbose",
    ]),
];
