package io.weir.cli.doctor;

import io.weir.cli.common.ExportOptions;
import io.weir.cli.common.Messages;
import io.weir.cli.common.TimeConverter;
import io.weir.cli.fleet.Diagnosis;
import io.weir.cli.fleet.Watch;
import io.weir.cli.fleet.WatchOptions;
import io.weir.findings.Thresholds;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weir doctor}. */
@Command(
    name = "doctor",
    description = {
      "Say what is wrong with a fleet, and whose fault it is.",
      "Given the folders of histories in place of URLs, list the incidents in them.",
      "Exits with 0 if it saw agents and found nothing, and otherwise with 3."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
  private static final int FOUND = 3;
  private static final Set<String> OF_A_HISTORY = Set.of("--since", "--format", "--verbose");

  enum Format {
    TEXT,
    JSON
  }

  @Spec CommandSpec spec;

  @Option(
      names = "--for",
      paramLabel = "TIME",
      defaultValue = "5s",
      description = "How long to watch, from 100ms to 1h. Default: ${DEFAULT-VALUE}.")
  String watch;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "What to print: text (the default) or json.")
  Format format = Format.TEXT;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = TimeConverter.class,
      description =
          "List a history's incidents from then on, such as "
              + TimeConverter.EXAMPLES
              + ". With no folder, read the one that weir run keeps.")
  @Nullable Instant since;

  @Mixin WatchOptions options;

  @Override
  public Integer call() throws IOException, InterruptedException {
    List<Path> folders = options.takeFolders();
    Report report = since != null || !folders.isEmpty() ? readHistory(folders) : watch();
    boolean isClear = report.findings().isEmpty();
    if (format == Format.JSON) {
      spec.commandLine().getOut().println(report.json());
      report.notes().forEach(note -> Messages.print(spec.commandLine().getErr(), note));
      if (isClear) {
        Messages.print(spec.commandLine().getErr(), report.summary());
      }
    } else {
      report.lines().forEach(spec.commandLine().getOut()::println);
    }
    return isClear ? ExitCode.OK : FOUND;
  }

  private Report watch() throws IOException, InterruptedException {
    Duration time = WatchOptions.time("--for", watch);
    Thresholds thresholds = options.thresholds();
    Diagnosis diagnosis =
        Diagnosis.of(Watch.once(options.endpoints(), time, Watch.GRACE), thresholds);
    var found = new ArrayList<>(diagnosis.findings());
    found.addAll(options.unseenRuns());
    return new WatchReport(diagnosis, found, time);
  }

  private Report readHistory(List<Path> named) throws IOException {
    for (OptionSpec option : spec.commandLine().getParseResult().matchedOptions()) {
      if (!OF_A_HISTORY.contains(option.longestName())) {
        throw new SettingException(
            option.longestName() + " does not apply to a history. To choose a time, use --since.");
      }
    }
    if (!options.addresses.isEmpty()) {
      throw new SettingException(
          Text.quote(Text.withoutCredentials(options.addresses.get(0)))
              + " is not a history's folder. Give either endpoints, or paths such as ./history.");
    }
    List<Path> folders =
        named.isEmpty()
            ? List.of(HistoryFolder.of(ExportOptions.withAssignments(List.of())))
            : named;
    History history = History.read(folders, Objects.requireNonNullElse(since, Instant.EPOCH));
    return new HistoryReport(history, ZoneId.systemDefault());
  }
}
