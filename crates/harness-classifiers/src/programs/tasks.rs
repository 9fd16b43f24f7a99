//! Which tasks of a project only build, test or check it, going by their names.

use crate::lists::is_listed;

/// The first word of such a task.
const TASKS: &str = "all bench build check checks clippy compile coverage eslint fmt format lint \
    mypy prettier spec test tests tsc type typecheck types unit unittest validate verify vet";
/// Words that make a task more than that, as in `build:deploy`.
const NOT_TASKS: &str = "clean delete deploy destroy docker drop image install live migrate \
    prod production publish push release remote reset ship staging sync upload";
const GRADLE_TASKS: &str = "assemble checkstyle classes dependencies detekt help integration jacoco \
    jar javadoc ktlint projects spotless tasks";
const MAVEN_GOALS: &str = "checkstyle:check compile dependency:tree integration-test package \
    spotless:apply spotless:check test test-compile validate verify";
/// For the revision.
#[cfg(test)]
pub(super) const LISTS: [&str; 4] = [TASKS, NOT_TASKS, GRADLE_TASKS, MAVEN_GOALS];

pub(super) fn is_build_task(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_lowercase() || b"0123456789:-_".contains(&byte))
        && only_builds(name.split([':', '-', '_']), "")
}

/// `:app:testDebugUnitTest` is a project and then words.
pub(super) fn is_gradle_task(path: &str) -> bool {
    let mut name = String::new();
    for c in path.rsplit(':').next().unwrap_or_default().chars() {
        name.extend(
            c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]),
        );
    }
    // Gradle completes each word, so `testDep` can be `testDeploy`.
    let starts_other = |word: &str| NOT_TASKS.split(' ').any(|other| other.starts_with(word));
    path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":-_".contains(&byte))
        && only_builds(name.split(['-', '_']), GRADLE_TASKS)
        && !name.split(['-', '_']).any(starts_other)
}

pub(super) fn is_maven_goal(name: &str) -> bool {
    is_listed(MAVEN_GOALS, name)
}

fn only_builds<'a>(mut words: impl Iterator<Item = &'a str>, more: &str) -> bool {
    words.next().is_some_and(|first| is_listed(TASKS, first) || is_listed(more, first))
        && !words.any(|word| is_listed(NOT_TASKS, word))
}
