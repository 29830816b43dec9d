//! The commands `init` and `import`, and starting with wrong settings.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{assert_has, portal::Portal};

#[tokio::test]
async fn init_writes_private_settings_that_work_and_never_overwrites() {
    let portal = Portal::new("").await;

    portal.run(&["init", "-c", "new.toml", "--example-site", "site"]).unwrap();
    let mode = fs::metadata(portal.path("new.toml")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_has(&portal.run(&["import", "-c", "new.toml", "site"]).unwrap(), "36 published");

    fs::write(portal.path("new.toml"), "# mine").unwrap();
    assert_has(&portal.run(&["init", "-c", "new.toml"]).unwrap_err(), "already exists");
    assert_eq!(fs::read_to_string(portal.path("new.toml")).unwrap(), "# mine");
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_and_is_named() {
    let cluster = "[clusters.castor]\nurl = 'unix:/none'\nhome = '/home/{user}'\njwt_key_file";
    for (settings, key) in [
        ("site.nmae = 'x'".to_owned(), "site.nmae"),
        ("auth.login_hours = 'long'".to_owned(), "auth.login_hours"),
        (format!("{cluster} = 'missing'\npoll_user = 'portal'"), "clusters.castor.jwt_key_file"),
        (format!("{cluster} = 'portal.toml'\npoll_user = 'root'"), "clusters.castor.poll_user"),
    ] {
        let portal = Portal::new(&settings).await;
        assert_has(&portal.run(&["serve"]).unwrap_err(), key);
    }

    let portal = Portal::new("").await;
    let output = portal.command(&["serve"]).env("HPC_PORTAL__SERVER__LISEN", "x").output().unwrap();
    assert!(!output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), "HPC_PORTAL__SERVER__LISEN");
}

#[tokio::test]
async fn an_import_is_whole_or_nothing_and_shows_at_once() {
    let portal = Portal::start("").await;
    let valid = "\u{feff}name = '<i>A</i>'\r\ndescription = '<script>x</script>**b**'\r\n";
    let invalid = "name = 'B'\n[[node_groups]]\nname = 'n'\ncount = -1";
    fs::create_dir(portal.path("more")).unwrap();
    fs::write(portal.path("more/a.toml"), valid).unwrap();
    fs::write(portal.path("more/b.toml"), invalid).unwrap();

    let complaint = portal.run(&["import", "more"]).unwrap_err();
    assert_has(&complaint, "b.toml: line 4");
    assert_has(&complaint, "node_groups[0].count");
    portal.visitor().get("/systems/a").await.expect(404);

    fs::remove_file(portal.path("more/b.toml")).unwrap();
    assert_has(&portal.run(&["import", "more"]).unwrap(), "1 published");
    assert_has(&portal.run(&["import", "more"]).unwrap(), "1 unchanged");
    portal.visitor().get("/systems/a").await.expect(200).lacks("<i>A").lacks("<script>x");
}
