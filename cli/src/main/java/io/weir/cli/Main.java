package io.weir.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.cli.collect.CollectCommand;
import io.weir.cli.common.Messages;
import io.weir.cli.common.SettingsHelp;
import io.weir.cli.demo.DemoCommand;
import io.weir.cli.doctor.DoctorCommand;
import io.weir.cli.exporters.ExportersCommand;
import io.weir.cli.inspect.InspectCommand;
import io.weir.cli.run.RunCommand;
import io.weir.cli.tap.TapCommand;
import io.weir.cli.top.TopCommand;
import io.weir.spi.Problems;
import io.weir.spi.SettingException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The {@code weir} command.
 *
 * <p>A subcommand prints data to {@code spec.commandLine().getOut()} and messages to {@code
 * getErr()}. It ends with a one-line message by throwing: {@link ParameterException} or {@link
 * SettingException} for exit code 2, {@link IOException} or {@link IllegalStateException} for 1.
 * Anything else is a bug, and gets its stack trace.
 */
@Command(
    name = "weir",
    description = "Measures data-transfer engines and exports their metrics.",
    synopsisSubcommandLabel = "COMMAND",
    footer = "%nNew here? Run: weir demo",
    subcommands = {
      DemoCommand.class,
      RunCommand.class,
      TapCommand.class,
      CollectCommand.class,
      InspectCommand.class,
      TopCommand.class,
      DoctorCommand.class,
      ExportersCommand.class,
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class Main {
  // The type bits of stat(2)'s mode.
  private static final int S_IFMT = 0xf000;
  private static final int S_IFIFO = 0x1000;

  enum Shell {
    BASH,
    ZSH
  }

  @Spec CommandSpec spec;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  private Main() {}

  /** Runs the command and exits with 0, 1 for a failure, or 2 for wrong usage or settings. */
  public static void main(String[] args) {
    // Logging reads this once, when it is first touched; that includes initializing Messages.
    System.setProperty("java.util.logging.manager", Messages.class.getName());
    // Containers rarely set a locale, and names are not all ASCII.
    var err =
        new PrintWriter(new FileOutputStream(FileDescriptor.err), /* autoFlush= */ true, UTF_8);
    var out =
        new PrintWriter(new FileOutputStream(FileDescriptor.out), /* autoFlush= */ true, UTF_8) {
          @Override
          public boolean checkError() {
            return super.checkError() && !outIsPipe();
          }
        };
    Messages.sendTo(err);
    HeapTrimmer.startIfAsked();
    System.exit(run(out, err, RunCommand.withHiddenOptions(args)));
  }

  /** A pipe whose reader has seen enough, as {@code head} does, is no error. */
  private static boolean outIsPipe() {
    try {
      return ((int) Files.getAttribute(Path.of("/dev/stdout"), "unix:mode") & S_IFMT) == S_IFIFO;
    } catch (IOException | UnsupportedOperationException e) {
      return false;
    }
  }

  /** Runs the command in this JVM, and returns its exit code. */
  static int run(PrintWriter out, PrintWriter err, String... args) {
    CommandLine weir =
        new CommandLine(new Main())
            .setOut(out)
            .setErr(err)
            .registerConverter(Path.class, Arguments::path)
            .setExpandAtFiles(false)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setOverwrittenOptionsAllowed(true)
            .setUsageHelpWidth(SettingsHelp.WIDTH)
            .setUsageHelpLongOptionsMaxWidth(24)
            .setParameterExceptionHandler((e, unused) -> Arguments.refuse(e, err))
            .setExecutionExceptionHandler((e, command, parsed) -> failure(e, err));
    String version = Main.class.getPackage().getImplementationVersion();
    weir.getCommandSpec().version("weir " + Objects.requireNonNullElse(version, "(unpackaged)"));
    // Where "--" was forgotten, the words that follow are the engine's, and may be secrets.
    Objects.requireNonNull(weir.getSubcommands().get("run")).setStopAtPositional(true);
    SettingsHelp.addTo(weir);
    if (args.length == 0) {
      weir.usage(err);
      return ExitCode.USAGE;
    }
    int code = weir.execute(args);
    if (out.checkError() && code == ExitCode.OK) {
      Messages.print(
          err, "Standard output is closed or its disk is full; the output is cut short.");
      return ExitCode.SOFTWARE;
    }
    return code;
  }

  @Option(
      names = {"-v", "--verbose"},
      scope = ScopeType.INHERIT,
      description = "Also print debug messages and stack traces.")
  void verbose(boolean on) {
    Messages.verbose(on);
  }

  @Command(
      description =
          "Print a completion script for bash and zsh.%nTo use it, run: source <(weir completion)")
  void completion(
      @Parameters(
              arity = "0..1",
              paramLabel = "SHELL",
              description = "The shell: bash or zsh. One script fits both.")
          @Nullable Shell shell) {
    spec.commandLine().getOut().print(AutoComplete.bash("weir", spec.commandLine()));
  }

  /** The help command that picocli offers cannot sit under an inherited {@code --help}. */
  @Command(description = "Show a command's options and settings.")
  void help(
      @Parameters(arity = "0..1", paramLabel = "COMMAND", description = "The command to explain.")
          @Nullable String name) {
    CommandLine weir = spec.commandLine();
    CommandLine command = name == null ? weir : weir.getSubcommands().get(name);
    if (command == null) {
      throw new UnmatchedArgumentException(weir, List.of(String.valueOf(name)));
    }
    command.usage(weir.getOut());
  }

  private static int failure(Exception thrown, PrintWriter err) {
    Exception e =
        thrown instanceof UncheckedIOException io ? Objects.requireNonNull(io.getCause()) : thrown;
    boolean expected =
        e instanceof SettingException
            || e instanceof IOException
            || e instanceof IllegalStateException;
    Messages.print(err, expected ? explain(e) : "This is a bug in Weir: " + e);
    if (!expected || Messages.isVerbose()) {
      thrown.printStackTrace(err);
    }
    return e instanceof SettingException ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  /** The JDK's message for a file is often the bare path. */
  private static String explain(Exception e) {
    return e instanceof FileSystemException file && file.getReason() == null
        ? file.getFile() + ": " + Problems.reason(file) + "."
        : Messages.describe(e);
  }
}
