//! Gradle and Maven. Not `-D`, `-P`, init scripts or settings, which choose what runs, or `--scan`,
//! which publishes. `clean` counts as a step of the build that follows it.

use super::entry::{Entry, builds};

const GRADLE: &str = "-i -m -q -s -p=directory -x=text --build-cache --console=text --continue \
    --dry-run --exclude-task=text --info --no-build-cache --no-daemon --offline --parallel \
    --project-dir=directory --quiet --rerun-tasks --stacktrace --warning-mode=text";
const GRADLE_TASKS: &str = "--configuration=text --fail-fast --rerun --tests=text";

// `-Dtest deploy` sets a property and runs a goal, so a property's value is never the next word.
const MAVEN: &str = "-B -e -o -q -am -amd -fae -ntp -f=read -pl=text -T=name --also-make \
    --batch-mode --file=read --no-transfer-progress --offline --projects=text --quiet \
    -DfailIfNoTests=?name -Dit.test=?text -DskipITs=?name -DskipTests=?name \
    -Dsurefire.failIfNoSpecifiedTests=?name -Dtest=?text";

pub(super) const ENTRIES: &[Entry] = &[
    builds("gradle|mvn", "").requires("-v --version"),
    builds("gradle", "gradle-task+").flags_anywhere(&[GRADLE]).passes(&[GRADLE_TASKS]).ungrouped(),
    builds("gradle", "{clean} gradle-task+")
        .flags_anywhere(&[GRADLE])
        .passes(&[GRADLE_TASKS])
        .ungrouped(),
    builds("mvn", "maven-goal+").flags_anywhere(&[MAVEN]).ungrouped(),
    builds("mvn", "{clean} maven-goal+").flags_anywhere(&[MAVEN]).ungrouped(),
];
