use std::process::ExitCode;

#[tokio::main]
async fn main() -> ExitCode {
    match hpc_portal::cli::run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
