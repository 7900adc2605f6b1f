package io.weir.cli.doctor;

import io.weir.cli.common.ExportOptions;
import io.weir.cli.common.TimeConverter;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** The arguments that ask {@code doctor} about the past. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class HistoryOptions {
  private static final Set<String> APPLYING = Set.of("--since", "--format", "--verbose");

  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = TimeConverter.class,
      description =
          "List a history's incidents from then on, such as "
              + TimeConverter.EXAMPLES
              + ". With no folder, read the one that weir run keeps.")
  @Nullable Instant since;

  /** Returns the history that the arguments name, or nothing if they name endpoints. */
  Optional<History> read() throws IOException {
    ParseResult parsed = spec.commandLine().getParseResult();
    List<String> words = parsed.matchedPositionalValue(0, List.of());
    if (since == null && words.stream().noneMatch(History::isFolder)) {
      return Optional.empty();
    }
    for (OptionSpec option : parsed.matchedOptions()) {
      if (!APPLYING.contains(option.longestName())) {
        throw new SettingException(
            option.longestName() + " does not apply to a history. To choose a time, use --since.");
      }
    }
    List<Path> folders =
        words.isEmpty()
            ? List.of(HistoryFolder.of(ExportOptions.withAssignments(List.of())))
            : words.stream().map(HistoryOptions::folder).toList();
    return Optional.of(History.read(folders, Objects.requireNonNullElse(since, Instant.EPOCH)));
  }

  private static Path folder(String word) {
    Optional<Path> path = HistoryFolder.SETTING.parse(word, "the arguments");
    return path.filter(it -> History.isFolder(word) || Files.isDirectory(it))
        .orElseThrow(
            () ->
                new SettingException(
                    Text.quote(Text.withoutCredentials(word))
                        + " is not a history's folder. Give either endpoints, or folders and --since."));
  }
}
