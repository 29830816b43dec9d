//! Signing in with what real OpenID providers send, against a mock.

use serde_json::{Value, json};

use super::doctor;
use crate::support::{
    assert_has,
    http::{Answer, Caller},
    portal::Portal,
    provider::{CLIENT, Provider},
};

async fn start() -> (Provider, Portal) {
    let provider = Provider::start().await;
    let settings = format!(
        "[auth.oidc]\n\
         issuer = '{}'\n\
         client_id = '{CLIENT}'\n\
         username_claim = 'uid'\n\
         username_domains = ['example.org']\n\
         admin_groups = ['hpc-admins']",
        provider.issuer
    );

    let mut portal = Portal::new(&settings).await;
    portal.restart_logging("warn").await;
    (provider, portal)
}

/// A browser with the cookies that the redirect in `answer` sets.
fn browser_after(portal: &Portal, answer: Answer) -> Caller {
    portal.visitor().with_cookie(&answer.expect(303).cookies())
}

#[tokio::test]
async fn claims_are_read_in_each_shape() {
    let (provider, portal) = start().await;
    let unsigned = |claims: Value| Some(claims.to_string());
    let admins = json!(["hpc-admins"]);

    // Each case has the ID token's claims, userinfo, and the Unix name, role and address they give.
    let cases = [
        (json!({ "uid": "alice" }), None, json!(["alice", "user", null])),
        (
            json!({ "uid": "alice" }),
            Some(provider.sign(&json!({ "sub": "1", "aud": CLIENT, "groups": admins }))),
            json!(["alice", "admin", null]),
        ),
        (
            json!({ "uid": "alice" }),
            Some(provider.sign(&json!({ "sub": "1", "aud": "other", "groups": admins }))),
            json!(["alice", "user", null]),
        ),
        (
            json!({ "uid": ["alice"], "groups": ["/hpc-admins"] }),
            unsigned(json!({ "sub": "1", "email": "a@example.org" })),
            json!(["alice", "admin", "a@example.org"]),
        ),
        // While userinfo is down, the address that it gave stays.
        (
            json!({ "uid": "alice@Example.org", "groups": ["/students/hpc-admins"] }),
            None,
            json!(["alice", "user", "a@example.org"]),
        ),
        (
            json!({ "uid": "alice@other.example" }),
            unsigned(json!({ "sub": "1" })),
            json!(["alice@other.example", "user", null]),
        ),
        (json!({ "uid": ["alice", "bob"] }), None, json!([null, "user", null])),
    ];

    for (mut claims, userinfo, expected) in cases {
        claims["sub"] = json!("1");
        let answer = provider.sign_in(&portal.visitor(), claims.clone(), userinfo).await;

        let me = browser_after(&portal, answer).get("/api/v1/me").await.json();
        assert_eq!(json!([me["unix_name"], me["role"], me["email"]]), expected, "{claims}");
    }

    let visitor = portal.visitor();
    provider.sign_in(&visitor, json!({ "sub": "1" }), None).await.expect(403);
    let another_person = unsigned(json!({ "sub": "2", "groups": admins }));
    provider
        .sign_in(&visitor, json!({ "sub": "1", "uid": "alice" }), another_person)
        .await
        .expect(403);
}

#[tokio::test]
async fn an_admin_whose_groups_are_unknown_is_told() {
    let (provider, portal) = start().await;
    let sign_in = async |claims: &Value, userinfo: Option<String>| {
        browser_after(&portal, provider.sign_in(&portal.visitor(), claims.clone(), userinfo).await)
    };

    let complete =
        json!({ "sub": "1", "uid": "alice", "email": "a@example.org", "groups": ["hpc-admins"] });
    let overage = json!({ "sub": "1", "uid": "alice", "_claim_names": { "groups": "src1" } });
    let bare = json!({ "sub": "1", "uid": "alice" });

    for (claims, userinfo, reason) in [
        (&overage, Some(bare.to_string()), "too many"),
        (&bare, None, "userinfo could not be read"),
    ] {
        sign_in(&complete, None).await.get("/account").await.lacks("could not be read");

        let alice = sign_in(claims, userinfo).await;
        alice.get("/").await.has("without your admin role");
        alice.get("/account").await.has(reason);
        alice.get("/admin").await.expect(403);
        assert_has(&portal.log(), reason);
    }

    portal.sign_in("admin").await.get("/admin/people").await.has("Groups unknown");
}

#[tokio::test]
async fn signing_out_at_the_provider_names_the_sign_in() {
    let (provider, portal) = start().await;
    let claims = json!({ "sub": "1", "uid": "alice" });
    let alice = browser_after(&portal, provider.sign_in(&portal.visitor(), claims, None).await);

    let signed_out = browser_after(&portal, alice.post_form("/auth/sign-out", &[]).await);
    let hint = format!("id_token_hint={}", provider.last_id_token());
    signed_out.get("/auth/signed-out").await.has(&hint);

    alice.get("/account").await.expect(303);
    portal.visitor().get("/auth/signed-out").await.has("/end?client_id").lacks("id_token_hint");
}

#[tokio::test]
async fn a_shared_secret_is_refused_with_what_to_set() {
    let (mut provider, portal) = start().await;
    provider.use_shared_secret();

    let claims = json!({ "sub": "1", "uid": "alice" });
    provider.sign_in(&portal.visitor(), claims, None).await.expect(403);

    assert_has(&portal.log(), "(HS256); set the client to sign with a key pair");
    assert_has(&doctor::examine(&portal, &["env"]).await, "choose a Signing Key");
}
