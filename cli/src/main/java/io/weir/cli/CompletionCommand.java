package io.weir.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weir completion}. */
@Command(
    name = "completion",
    description = {
      "Print a completion script for bash and zsh.",
      "To use it, run: source <(weir completion)"
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CompletionCommand implements Runnable {
  enum Shell {
    BASH,
    ZSH
  }

  @Spec CommandSpec spec;

  @Parameters(
      arity = "0..1",
      paramLabel = "SHELL",
      description = "The shell: bash or zsh. One script fits both.")
  Shell shell = Shell.BASH;

  @Override
  public void run() {
    spec.commandLine().getOut().print(AutoComplete.bash("weir", spec.root().commandLine()));
  }
}
