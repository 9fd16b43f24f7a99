//! Dummy secrets in their usual shapes. They are put together here, so that no scanner finds one in the source.

use crate::home::Home;

/// Each is a text as an agent would write it, and the part of it that must be found nowhere afterwards.
pub(crate) fn secrets() -> Vec<(String, String)> {
    let shapes: [(&[&str], usize, &str); 24] = [
        (&["gh", "p_"], 36, ""),
        (&["github", "_pat_"], 82, ""),
        (&["gl", "pat-"], 20, ""),
        (&["sk", "-ant-api03-"], 93, "AA"),
        (&["sk", "-proj-"], 48, ""),
        (&["sk", "_live_"], 24, ""),
        (&["xo", "xb-1234567890-1234567890123-"], 24, ""),
        (&["AI", "za"], 35, ""),
        (&["np", "m_"], 36, ""),
        (&["h", "f_"], 34, ""),
        (&["py", "pi-AgEIcHlwaS5vcmc"], 60, ""),
        (&["S", "G.abcdefghij0123456789ab."], 43, ""),
        (&["ey", "JhbGciOiJIUzI1NiJ9.ey", "JzdWIiOiIxMjM0NSJ9."], 43, ""),
        (&["'-----BEGIN ", "PRIVATE KEY-----\n"], 64, "\n-----END PRIVATE KEY-----'"),
        (&["https://deploy:"], 14, "@git.example/shop.git"),
        (&["postgres://app:"], 14, "@db.example/shop"),
        (&["'https://api.example/v1?access_token="], 24, "'"),
        (&["-H 'Authorization: Bearer "], 32, "'"),
        (&["-H 'Authorization: Basic "], 28, "'"),
        (&["-H 'X-Api-Key: "], 24, "'"),
        (&["--password "], 14, ""),
        (&["--token="], 24, ""),
        (&["AWS_SECRET_ACCESS_KEY="], 40, ""),
        (&["DB_PASSWORD="], 14, ""),
    ];
    let mut secrets: Vec<_> = (1..)
        .zip(shapes)
        .map(|(seed, (start, length, end))| {
            let secret = random(seed, length);
            ([&start.concat(), &secret, end].concat(), secret)
        })
        .collect();
    let key = random(99, 16).to_uppercase().replace(['0', '1', '8', '9'], "Q");
    secrets.push((["AK", "IA", &key].concat(), key));
    secrets
}

fn random(mut state: u32, length: usize) -> String {
    const ALPHABETS: [&[u8]; 3] =
        [b"abcdefghijklmnopqrstuvwxyz", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"0123456789"];
    let mut next = |alphabet: &[u8]| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        char::from(alphabet[(state >> 16) as usize % alphabet.len()])
    };
    ALPHABETS.iter().cycle().take(length).map(|alphabet| next(alphabet)).collect()
}

impl Home {
    /// Every byte in the program's data folder, and all that the program prints of it.
    pub(crate) fn everything_kept(&self) -> String {
        let mut kept = self.stored_text();
        for arguments in
            [&["audit"][..], &["audit", "--jsonl"], &["audit", "--events"], &["rules", "list"]]
        {
            kept += &self.run(arguments);
        }
        kept
    }
}

#[track_caller]
pub(crate) fn assert_none_in(text: &str) {
    let found: Vec<_> = secrets().into_iter().filter(|(_, secret)| text.contains(secret)).collect();
    assert!(found.is_empty(), "{found:#?}");
}
