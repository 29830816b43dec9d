//! Logins, tokens and CSRF. OpenID Connect is tested in `providers.rs`, and in a browser in `e2e/`.

use reqwest::Method;

use crate::support::{assert_has, http::send, portal::Portal};

const MINUTE: i64 = 60;
const DAY: i64 = 86_400;

#[tokio::test]
async fn a_login_link_works_once_and_the_first_makes_an_admin() {
    let portal = Portal::start("").await;
    let link = portal.login_link(&["alice"]);

    portal.visitor().get(&link).await.expect(200).has("Sign in as alice");
    let alice = portal.redeem(&link).await;
    assert_eq!(alice.get("/api/v1/me").await.json()["role"], "admin");
    send(portal.visitor().request(Method::POST, &link)).await.expect(404).has("has been used");

    let bob = portal.redeem(&portal.login_link(&["bob"])).await;
    assert_eq!(bob.get("/api/v1/me").await.json()["role"], "user");

    assert_has(&portal.run(&["login-link", "a b"]).unwrap_err(), "not a user name");
}

#[tokio::test]
async fn a_link_leaves_an_admin_without_a_unix_name_as_they_are() {
    let portal = Portal::start("").await;
    portal.sign_in("admin").await;
    portal.sql("UPDATE people SET unix_name = NULL").await;

    let again = portal.redeem(&portal.login_link(&["admin"])).await;

    let me = again.get("/api/v1/me").await.json();
    assert_eq!(me["role"], "admin");
    assert!(me["unix_name"].is_null(), "{me}");
}

#[tokio::test]
async fn logins_links_and_tokens_outlive_a_restart_but_not_their_time() {
    let mut portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;
    let link = portal.login_link(&["alice"]);
    let api = alice.api().await;
    portal.restart().await;

    for (seconds_later, caller, path, status_then) in [
        (16 * MINUTE, &portal.visitor(), link.as_str(), 404),
        (30 * DAY, &alice, "/account", 303),
        (400 * DAY, &api, "/api/v1/me", 401),
    ] {
        caller.get(path).await.expect(200);
        portal.set_clock_ahead(seconds_later);
        caller.get(path).await.expect(status_then);
        portal.set_clock_ahead(0);
    }
}

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_revoked_only_by_its_owner() {
    let portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;

    let made =
        alice.post_form("/account", &[("name", "<b>ci</b>"), ("days", "7")]).await.lacks("<b>ci");
    let secret = made.between("class=\"command\"><code>", "<");
    let revoke = format!("/account/tokens/{}/revoke", made.between("/account/tokens/", "/"));
    let api = portal.visitor().with_token(secret);

    alice.get("/account").await.lacks(secret);
    portal.sql(&format!("DELETE FROM api_tokens WHERE '{secret}' IN (id, secret_hash)")).await;

    bob.post_form(&revoke, &[]).await.expect(404);
    assert_eq!(api.get("/api/v1/me").await.json()["unix_name"], "alice");
    api.get("/account").await.expect(303);
    alice.post_form(&revoke, &[]).await.expect(303);
    api.get("/api/v1/me").await.refused(401, "not_signed_in");

    let too_long = [("name", "kept"), ("days", "9999"), ("_page", "/account")];
    let refused = alice.post_form("/account", &too_long).await;
    assert_eq!(refused.expect(422).has("from 1 to 365 days").field("name"), "kept");
}

#[tokio::test]
async fn a_form_needs_its_own_token_and_this_site() {
    let portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;
    let own_token = alice.get("/account").await.field("csrf_token");
    let bobs_token = bob.get("/account").await.field("csrf_token");

    let sign_out =
        |token: &str| alice.request(Method::POST, "/auth/sign-out").form(&[("csrf_token", token)]);
    for request in [
        sign_out(""),
        sign_out(&bobs_token),
        sign_out(&own_token).header("sec-fetch-site", "same-site"),
        sign_out(&own_token).header("origin", "https://other.example"),
    ] {
        send(request).await.expect(403);
    }

    alice.delete("/api/v1/systems/castor/jobs/1").await.refused(401, "not_signed_in");

    alice.get("/account").await.expect(200);
    send(sign_out(&own_token)).await.expect(303);
    assert_eq!(alice.get("/account").await.header("location"), "/auth/sign-in?next=%2Faccount");
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure() {
    let portal = Portal::start("server.public_url = 'https://hpc.example.org'").await;

    let link = portal.login_link(&["alice"]);
    let answer = send(portal.visitor().request(Method::POST, &link)).await;

    for part in ["__Host-hpc_portal_login=", "Secure", "HttpOnly", "SameSite=Lax"] {
        assert_has(answer.header("set-cookie"), part);
    }
}
