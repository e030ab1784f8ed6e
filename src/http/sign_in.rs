//! Finding who asks, from a request's token.

use super::App;
use super::audit::Asker;
use super::failure::Failure;
use crate::lease::text;
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use std::net::SocketAddr;
use std::sync::Arc;

const FORWARDED_BYTES: usize = 200;

impl FromRequestParts<Arc<App>> for Asker {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let client = request.extensions.get::<ConnectInfo<SocketAddr>>().map(|client| client.ip().to_canonical());
        let refused = |why| Failure::new(StatusCode::UNAUTHORIZED, why);
        let offered = request.headers.get(header::AUTHORIZATION);
        let offered = offered.ok_or_else(|| refused("this needs a token. Send `Authorization: Bearer TOKEN`"))?;
        let Some(user) = app.tokens.owner(offered.as_bytes()) else {
            tracing::warn!("refused a token from {}", client.map_or("?".into(), |client| client.to_string()));
            return Err(refused("the token is not one of this server's"));
        };
        // A proxy adds what it saw at the end, after whatever the client claimed.
        let forwarded = request.headers.get_all("x-forwarded-for").iter().next_back().map(|value| value.as_bytes());
        let forwarded_for =
            forwarded.map(|value| text::shown_bytes(&value[value.len().saturating_sub(FORWARDED_BYTES)..]));
        Ok(Asker { user: user.clone(), client, forwarded_for })
    }
}
