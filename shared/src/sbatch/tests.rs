//! Tests of reading and editing whole scripts and command lines.

use super::{edit, plugins::Preset, *};
use crate::{random_text, submission::Field, units::TimeLimit};

fn read_header(lines: &str) -> Reading {
    read(&format!("#!/bin/bash\n{lines}\ntrue\n"))
}

/// The script after the fix of its first problem.
fn after_first_fix(script: &str) -> String {
    let reading = read(script);
    let fix = reading.problems[0].fix.as_ref().unwrap();
    fix.edit.apply(script)
}

#[test]
fn times_and_sizes_are_read_as_sbatch_reads_them() {
    for (text, minutes) in [("30:00", 30), ("2-12", 3600), ("90", 90), ("0:0:61", 2)] {
        let reading = read_header(&format!("#SBATCH -t {text}"));
        assert_eq!(reading.first().time("time"), Some(TimeLimit::Minutes(minutes)));
    }

    let reading = read_header("#SBATCH --mem=4G -c 56");
    assert_eq!(reading.first().mebibytes("mem"), Some(4096));
    assert_eq!(reading.first().number("cpus-per-task"), Some(56));
}

#[test]
fn nothing_is_dropped_without_a_word() {
    for (lines, is_error, line, phrase) in [
        ("#SBATCH -J my job", true, 2, "“job” is not an option"),
        ("#SBATCH --ntask=2", true, 2, "could mean --ntasks or"),
        ("#SBATCH --workdir=/a", true, 2, "Write --chdir"),
        ("#SBATCH -J 'a", true, 2, "not closed"),
        ("#SBATCH --nice 5", true, 2, "“5” is not an option"),
        ("#SBATCH --hold=1", true, 2, "takes no value"),
        ("\n#SBATCH --time", true, 3, "needs a value"),
        ("#SBATCH --mem=1G\n#SBATCH --mem-per-cpu=1G", true, 3, "not both"),
        ("#SBATCH -N1 -n5 --ntasks-per-node=2", true, 2, "do not fit"),
        ("#SBATCH -J a#b", false, 2, "starts a comment"),
        ("#SBATCH -H \"\" -t5", false, 2, "empty word"),
        ("#SBATCH -t5\n#SBATCH -t6", false, 2, "line 3 overrides"),
        ("set -e\n#SBATCH -t5", false, 3, "after the first command (line 2)"),
        (" #SBATCH -t5", false, 2, "no space in front"),
        ("#SBTACH -t5", false, 2, "exactly #SBATCH"),
        ("# SBATCH -t5", false, 2, "exactly #SBATCH"),
        ("SBATCH -t5", false, 2, "lacks its #"),
        ("#SBATCH --uenv tools/1:v1", true, 2, "probably an option of the plugin uenv"),
        ("#SBATCH --power-cap=100", true, 2, "put it on the srun line"),
        ("#SBATCH --mem=16", false, 2, "is 16 MiB"),
        ("#SBATCH -t 2:00", false, 2, "minutes and seconds: 2 min"),
        ("#SBATCH -N3 -n2", false, 2, "2 nodes instead of 3"),
        ("#SBATCH --mail-type=END,DONE", false, 2, "no mail type “DONE”"),
        ("#SBATCH -D $HOME/run", false, 2, "Nothing is expanded"),
        ("#PBS -j oe", false, 2, "#PBS -j is ignored"),
        ("#PBS -l pmem=1gb", false, 2, "-l pmem=1gb is ignored"),
        ("#PBS -l walltime=soon", true, 2, "not a time"),
        ("#BSUB -J a\n#PBS -N b", false, 3, "#BSUB lines too"),
        ("ls \u{2013}l", false, 2, "a dash"),
    ] {
        let problems = read_header(lines).problems;

        let is_expected = |problem: &Problem| {
            problem.is_error() == is_error
                && problem.line == Some(line)
                && problem.message.contains(phrase)
        };
        assert!(problems.iter().any(is_expected), "{lines}: {problems:#?}");
    }

    let harmless =
        "##SBATCH -t5\n# #SBATCH -t5\n# SBATCH lines follow\n#SBATCH --comment='a – b' # it’s";
    assert_eq!(read_header(harmless).problems, []);
}

#[test]
fn a_pasted_script_reads_as_the_clean_one_and_says_what_was_mended() {
    let clean = "#!/bin/bash\n\n#SBATCH --time=5 -N 2 -J \"a b\"\necho 'a\u{a0}b'\n";

    for pasted in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("\n  {clean}"),
        clean.replace("#!/bin/bash\n", ""),
        clean.replace("\n\n", "\n\u{a0}\n"),
        clean.replace(" -", "\u{a0}-"),
        clean.replace("--", "–").replace("-N", "–N"),
        clean.replace("--", "—"),
        clean.replace("--", "-–"),
        clean.replace("\"a b\"", "“a b”"),
    ] {
        let problems = read(&pasted).problems;

        assert_eq!(problems.len(), 1, "{pasted}: {problems:?}");
        assert!(problems[0].message.starts_with("Mended"), "{pasted}: {problems:?}");
        assert_eq!(after_first_fix(&pasted).replace("\n \n", "\n\n"), clean);
    }
}

#[test]
fn a_fix_changes_only_what_is_wrong() {
    for (before, after) in [
        ("#SBATCH --mem 1.5G -t5 # why\nid", "#SBATCH --mem 1536M -t5 # why\nid"),
        ("#SBATCH -H --tiem 5 # why\nid", "#SBATCH -H --time 5 # why\nid"),
        ("#SBATCH --job_name=job_name\nid", "#SBATCH --job-name=job_name\nid"),
        ("#SBTACH -t5\nid", "#SBATCH -t5\nid"),
        ("# SBATCH -t5\nid", "#SBATCH -t5\nid"),
        ("SBATCH -t5\nid", "#SBATCH -t5\nid"),
        ("#SBATCH -t2h\nid", "#SBATCH -t2:00:00\nid"),
        ("#SBATCH -o $USER.log\nid", "#SBATCH -o %u.log\nid"),
        ("#SBATCH -o $USERNAME-${USER}_$SLURM_JOBID\nid", "#SBATCH -o $USERNAME-%u_%j\nid"),
        ("#SBATCH --test-only # try\nid", "# try\nid"),
        ("#SBATCH -HVJa\nid", "#SBATCH -HJa\nid"),
        ("#SBATCH -H\nid\n#SBATCH -t5\nls", "#SBATCH -H\n#SBATCH -t5\nid\nls"),
        ("#SBATCH -t3\n#PBS -l walltime=3\nid", "#SBATCH -t3\n##PBS -l walltime=3\nid"),
    ] {
        let fixed = after_first_fix(&format!("#!/bin/sh\n{before}"));
        assert_eq!(fixed, format!("#!/bin/sh\n{after}"));
    }
}

#[test]
fn a_field_follows_the_option_that_the_script_uses() {
    for (field, value, before, after) in [
        (Field::Gpus, "2", "#SBATCH --gres=nvme:1,gpu:a100", "#SBATCH --gres=gpu:a100:2,nvme:1"),
        (Field::Gpus, "0", "#SBATCH --gres=gpu:1 -H", "#SBATCH -H"),
        (Field::GpuType, "a100", "#SBATCH -G 3", "#SBATCH -G a100:3"),
        (Field::Memory, "2G", "#SBATCH --mem-per-c=1G", "#SBATCH --mem-per-c=2G"),
        (Field::Name, "a #1", "#PBS -N x", "#SBATCH --job-name=\"a #1\"\n##PBS -N x"),
        (Field::Time, "", "#SBATCH -t1\n#SBATCH --time\n#SBATCH 2 -H", "#SBATCH -H"),
        (
            Field::Nodes,
            "2",
            "#SBATCH -H\n#SBATCH hetjob\n#SBATCH -N3",
            "#SBATCH -H\n#SBATCH --nodes=2\n#SBATCH hetjob\n#SBATCH -N3",
        ),
    ] {
        let edited = field.write(&format!("#!/bin/sh\n{before}\nid"), value);
        assert_eq!(edited, format!("#!/bin/sh\n{after}\nid"));
    }
}

#[test]
fn a_command_line_from_accounting_gives_its_options_and_file() {
    let command = command_line("sbatch -t 5 --parsable --gpus=2 run.sh -N 9");

    assert_eq!(command.options, [("gpus".into(), "2".into()), ("time".into(), "5".into())].into());
    assert_eq!(command.file.as_deref(), Some("run.sh"));
}

#[test]
fn the_scripts_path_shows_which_values_had_spaces() {
    let line = "sbatch -J my job --comment=a b c -t 5 ./my run.sh in.fq job";
    let command = command_line_of(&[], line, "/home/a/./my run.sh");

    let values: Vec<&String> = command.options.values().collect();
    assert_eq!(values, ["a b c", "my job", "5"]);
    assert_eq!(command.file.as_deref(), Some("./my run.sh"));
    assert_eq!(command.arguments, ["in.fq", "job"]);
}

#[test]
fn a_command_line_keeps_arguments_and_plugins_options_apart() {
    let line = "sbatch --view=default --power-cap=1 -J -x job.sh sample7.fq --uenv=its-own";
    let command = command_line_on(&Preset::Uenv.options(), line);

    let options = [("job-name".into(), "-x".into()), ("view".into(), "default".into())];
    assert_eq!(command.options, options.into());
    assert_eq!(command.file.as_deref(), Some("job.sh"));
    assert_eq!(command.arguments, ["sample7.fq", "--uenv=its-own"]);
    assert_eq!(command.unknown, ["--power-cap=1"]);
}

#[test]
fn a_declared_plugins_options_are_read_as_sbatchs_own_are() {
    let declared = [Preset::CscsContainerEngine.options(), Preset::Uenv.options()].concat();
    let read_on_site = |lines: &str| {
        read_on(&declared, &format!("#!/bin/sh\n#SBATCH {lines}\nid"), &BTreeMap::new())
    };

    let reading =
        read_on_site("--container-im 'a b' --container-writable -J --view --environment=x -t5");

    let settings = reading.plugin_settings.iter();
    let variables: Vec<String> = settings
        .map(|setting| format!("{}={}", setting.declared.variable(), setting.value))
        .collect();
    assert_eq!(
        variables,
        [
            "_SLURM_SPANK_OPTION_pyxis_container_image=a b",
            "_SLURM_SPANK_OPTION_pyxis_container_writable=",
            "_SLURM_SPANK_OPTION_pyxis_environment=x"
        ]
    );
    assert_eq!(reading.first().job_name(), "--view");
    assert_eq!(reading.problems, []);

    for (lines, phrase) in [
        ("--uenv=tools/1:v1 --view=a", "not for the script's own commands"),
        ("--container-writable=1", "takes no value"),
        ("--environment", "needs a value"),
        ("--enviroment=x", "Write --environment"),
    ] {
        let problems = read_on_site(lines).problems;

        assert_eq!(problems.len(), 1, "{problems:?}");
        assert!(problems[0].message.contains(phrase), "{problems:?}");
    }
}

#[test]
fn a_first_line_that_the_kernel_would_misread_is_mended() {
    for (written, meant) in [
        ("#!/bin/bash # my job", "#!/bin/bash"),
        ("#!/bin/bash -e -u", "#!/usr/bin/env -S /bin/bash -e -u"),
        ("#!/usr/bin/env python3 -u # go", "#!/usr/bin/env -S python3 -u"),
        ("#!bash", "#!/usr/bin/env bash"),
        ("#! /bin/bash -el", "#! /bin/bash -el"),
        ("#!/usr/bin/perl -w -T", "#!/usr/bin/perl -w -T"),
    ] {
        let reading = read(&format!("{written}\n#!a # b\nid"));

        assert_eq!(reading.script, format!("{meant}\n#!a # b\nid"));
        assert_eq!(reading.problems.len(), usize::from(written != meant));
        assert_eq!(read(&reading.script).problems, []);
    }
}

#[test]
fn a_script_of_nothing_but_faults_gives_the_first_and_a_count() {
    for mark in ["#SBATCH --nonesuch", "#PBS -Y", "#SBATCH hetjob -w n[1-100000] x"] {
        let reading = read_header(&format!("{mark}\n").repeat(5000));

        assert!(reading.has_errors(), "{mark}");
        assert_eq!(reading.problems.len(), 101, "{mark}");
        assert!(reading.problems[100].message.ends_with("more problems."));
    }

    let problems = read_header(&"#SBATCH -H\n".repeat(2001)).problems;
    assert!(problems[0].message.contains("at most 2,000 words"));
    assert_eq!(problems[0].line, Some(2002));
}

#[test]
fn an_option_that_is_given_many_times_is_translated_once() {
    let lines: String = (0..900).map(|number| format!("#PBS -N job{number}\n")).collect();
    let script = Edit::Translate.apply(&format!("#!/bin/sh\n{lines}true"));

    assert_eq!(script.matches("#SBATCH").count(), 1);
    assert_eq!(read(&script).first().job_name(), "job899");
}

#[test]
fn any_text_can_be_read_and_fixed() {
    let pieces = [
        "\n#SBATCH ",
        "\n#PBS ",
        "\n#BSUB ",
        "\n",
        "\r",
        " ",
        "\u{a0}",
        "–",
        "“",
        "”",
        "\"",
        "'",
        "\\",
        "#",
        "-",
        "--",
        "=",
        ":",
        ",",
        "-N",
        "-t",
        "-HJ",
        "-l ",
        "nodes=",
        "select=",
        "--gres=gpu",
        "--mem",
        "hetjob",
        "1",
        "0",
        "99999999999999999999",
        "é",
    ];

    for text in random_text::from_pieces(&pieces) {
        let text = format!("#SBATCH {text}");
        let reading = read(&text);
        let line_count = reading.script.split('\n').count();

        for problem in &reading.problems {
            assert!(problem.line.is_none_or(|line| line <= line_count), "{text:?}");
            if let Some(fix) = &problem.fix {
                read(&fix.edit.apply(&text));
            }
        }

        let mended = edit::mended(&text);
        assert_eq!(read(&mended).components.len(), reading.components.len(), "{text:?}");
    }
}

/// The options of a script, apart from the job's name.
fn other_options(script: &str) -> Vec<(&'static str, String)> {
    let reading = read(script);
    let others = reading.first().iter().filter(|setting| setting.name != "job-name");
    others.map(|setting| (setting.name, setting.value.clone())).collect()
}

#[test]
fn an_edit_keeps_every_other_option_comment_and_command() {
    let lines = [
        "#SBATCH -J old # name\n",
        "#SBATCH -HJold -t5\n",
        "#SBATCH --job 'a b' --mem=1G\n",
        "#SBATCH -N2 #two\n",
        "# note\n",
        "\n",
        "##SBATCH -J off\n",
        "#SBATCH --qos\n#SBATCH high\n",
    ];
    let values =
        random_text::from_pieces(&["a", " ", "#", "\"", "'", "\\", "=", "-", "é", "–", "\u{a0}"]);

    for (lines, value) in random_text::from_pieces(&lines).iter().zip(values) {
        let script = format!("#!/bin/sh\n{lines}echo '#SBATCH'\n");
        let value = value.trim();

        let edited = Field::Name.write(&script, value);

        assert_eq!(Field::Name.value(read(&edited).first()), value, "{edited}");
        assert_eq!(other_options(&edited), other_options(&script), "{edited}");
        for kept in ["# name", "#two", "# note", "##SBATCH -J off", "echo '#SBATCH'\n"] {
            assert_eq!(edited.matches(kept).count(), script.matches(kept).count(), "{edited}");
        }
    }
}
