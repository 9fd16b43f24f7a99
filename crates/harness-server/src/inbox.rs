//! The inbox's files, which are built into the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($media_type:literal: $($name:literal),*) => {
        [$((concat!("/inbox/", $name), $media_type, include_str!(concat!("../inbox/", $name)))),*]
    };
}

pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = [("/", "text/html; charset=utf-8", include_str!("../inbox/index.html"))];
    let scripts = files!("text/javascript; charset=utf-8":
        "answers.js", "api.js", "card.js", "chart.js", "dom.js", "gates.js", "history.js", "main.js", "rules.js");
    let (style, icon) =
        (files!("text/css; charset=utf-8": "style.css"), files!("image/svg+xml": "icon.svg"));
    let all = page.into_iter().chain(scripts).chain(style).chain(icon);
    all.fold(Router::new(), |router, (path, media_type, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, media_type)], text)))
    })
}
