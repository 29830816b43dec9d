//! Every route, as each kind of person.

use std::collections::BTreeSet;

use reqwest::Method;

use super::{METRICS_TOKEN, PEOPLE, Route, Scene, admits, table};
use crate::support::{http::send, routes};

impl Scene {
    /// The status, and whether it is a refusal.
    async fn call(&self, person: usize, method: &str, rest: &str) -> (u16, bool) {
        let rest = self.filled(rest).await;
        let (page, api) = &self.callers[person];
        let (path, body) = rest.split_once(' ').unwrap_or((&rest, ""));
        let mut request = if path.starts_with("/api/") { api } else { page }
            .request(method.parse().unwrap(), path);
        if path.starts_with("/api/") || body.starts_with('{') {
            request = request.header("content-type", "application/json").body(body.to_owned());
        } else if method == "POST" {
            let token = if person == 0 {
                String::new()
            } else {
                page.get("/account").await.field("csrf_token")
            };
            let parts = format!(
                "--cut\r\nContent-Disposition: form-data; name=csrf_token\r\n\r\n{token}\r\n--cut\r\nContent-Disposition: form-data; name=file; filename=a.txt\r\n\r\ntext\r\n--cut--\r\n"
            );
            request = match body {
                "multipart" => {
                    request.header("content-type", "multipart/form-data; boundary=cut").body(parts)
                }
                _ => request
                    .header("content-type", "application/x-www-form-urlencoded")
                    .body(format!("csrf_token={token}&{body}")),
            };
        }
        let answer = request.send().await.unwrap();
        let to_sign_in = answer
            .headers()
            .get("location")
            .is_some_and(|it| it.as_bytes().starts_with(b"/auth/sign-in"));
        (
            answer.status().as_u16(),
            to_sign_in || [401, 403, 404].contains(&answer.status().as_u16()),
        )
    }

    /// The router tells each route's methods, and the metrics tell which were called.
    async fn not_called(&self) -> BTreeSet<String> {
        let metrics =
            self.portal.visitor().with_token(METRICS_TOKEN).get("/metrics").await.expect(200);
        let mut missing = BTreeSet::new();
        for route in routes::all() {
            let answer = send(
                self.portal
                    .visitor()
                    .request(Method::OPTIONS, &route.replace(['{', '*', '}'], "x")),
            )
            .await
            .expect(405);
            let methods = answer.header("allow").split(',').filter(|method| *method != "HEAD");
            missing.extend(
                methods
                    .map(|method| format!("method=\"{method}\",route=\"{route}\""))
                    .filter(|it| !metrics.text.contains(it)),
            );
        }
        missing
    }
}

#[tokio::test]
async fn every_route_admits_only_those_whom_the_table_names() {
    let scene = Scene::new("guards").await;
    let mut wrong = Vec::new();

    for Route { rule, method, rest } in table() {
        // Without separate users, the kernel cannot tell whose file it is.
        let people = (0..5).filter(|person| {
            hpc_portal_sandbox::has_separate_users()
                || !rest.contains("/home/alice") && !rest.contains("<file>")
                || person % 4 == 0
        });
        for person in people {
            let (status, is_refused) = scene.call(person, method, rest).await;
            if is_refused == admits(rule)[person] || status >= 500 {
                wrong.push(format!("{method} {rest}: {status} for the {}", PEOPLE[person]));
            }
        }
    }
    wrong.extend(scene.not_called().await.iter().map(|it| format!("not in the table: {it}")));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
