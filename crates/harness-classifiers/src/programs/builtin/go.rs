//! Go. Not `-exec`, `-toolexec`, `-vettool`, `-overlay` or `-ldflags`, which choose what runs.

use super::{Entry, builds, edits, reads};

const BUILD: &str = "-a -cover -race -trimpath -v -x -buildvcs=?text -covermode=text \
    -coverpkg=text -mod={readonly,vendor} -p=text -tags=text";

pub(super) const ENTRIES: &[Entry] = &[
    reads("go version", ""),
    reads(
        "go env",
        "{CGO_ENABLED,GOARCH,GOBIN,GOCACHE,GOFLAGS,GOMOD,GOMODCACHE,GOOS,GOPATH,GOROOT,GOVERSION}",
    ),
    reads("gofmt", "tree*").flags(&["-d -e -l -s"]).ungrouped(),
    edits("gofmt", "rewrite*").requires("-w").flags(&["-d -e -l -s"]).ungrouped(),
    builds("goimports|gofumpt", "write*").flags(&["-d -e -l -w -local=text"]).ungrouped(),
    builds("go build", "read*").flags(&[BUILD, "-o=write"]).ungrouped(),
    builds("go vet|fmt", "read*").flags(&[BUILD]).ungrouped(),
    builds("go test", "read*")
        .flags(&[
            BUILD,
            "-benchmem -c -failfast -fullpath -json -short -bench=text -benchtime=text -count=text",
            "-coverprofile=write -cpu=text -cpuprofile=write -fuzz=text -fuzztime=text -list=text",
            "-memprofile=write -o=write -parallel=text -run=text -shuffle=text -skip=text",
            "-timeout=text",
        ])
        .ungrouped(),
    builds("go list", "read*").flags(&[BUILD, "-deps -e -json -m -test -f=text"]).ungrouped(),
    builds("go doc", "read*").flags(&["-all -short -src -u"]).ungrouped(),
    builds("go mod graph|verify|why", "text*").flags(&["-m"]).ungrouped(),
    builds("go tool cover", "").requires("-func=read").ungrouped(),
    builds("staticcheck", "read*").flags(&["-checks=text -tags=text"]).ungrouped(),
    builds("golangci-lint run|fmt", "read*").flags(&[
        "-v -c=read -D=text -E=text --build-tags=text --config=read --disable=text --enable=text",
        "--fast --fix --max-issues-per-linter=text --max-same-issues=text --new",
        "--new-from-rev=text --timeout=text --verbose",
    ]),
];
