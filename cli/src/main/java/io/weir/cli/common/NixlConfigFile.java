package io.weir.cli.common;

import static java.util.stream.Collectors.joining;

import io.weir.core.Configuration;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseOptions;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlTable;

/**
 * NIXL's TOML file, whose top-level keys are the names of variables. Values are taken in any type
 * that means the same. The file is the engine's, so whatever is wrong with it is only a warning,
 * which quotes none of its values.
 *
 * @param usable false if the file gives no settings because it could not be read
 */
public record NixlConfigFile(
    String name, boolean usable, Map<String, String> variables, List<String> warnings) {
  static final String VARIABLE = "NIXL_CONFIG_FILE";
  static final int MAX_BYTES = 64 * 1024;

  private static final int MAX_DEPTH = 16;
  private static final Pattern OURS = Pattern.compile("(NIXL_TELEMETRY|WEIR)_[A-Z0-9_]+");
  private static final Pattern MEANT_FOR_US =
      Pattern.compile("(?:.*\\.)?(?:NIXL[-_.])?(TELEMETRY|WEIR)[-_.](.+)", Pattern.DOTALL);

  /** Returns the configuration with the file that its environment leads to, if there is one. */
  public static Configuration addTo(Configuration configuration) {
    NixlConfigFile file = find(configuration.environment()).orElse(null);
    if (file == null) {
      return configuration;
    }
    file.warnings.forEach(new Problems(NixlConfigFile.class.getPackageName())::warn);
    // A file that cannot be read may be the one that asks for a token, or for loopback.
    return file.usable
        ? configuration.withFile(file.name, file.variables)
        : ExportOptions.localByDefault(configuration);
  }

  /** Reads the file that NIXL would: the one named, or else the user's, or else the system's. */
  public static Optional<NixlConfigFile> find(Map<String, String> environment) {
    String named = Setting.clean(environment.getOrDefault(VARIABLE, ""));
    String home = environment.getOrDefault("HOME", "");
    if (named.isEmpty()) {
      return Stream.of(home + "/.nixl.cfg", "/etc/nixl.cfg")
          .filter(name -> new File(name).exists())
          .findFirst()
          .map(NixlConfigFile::read);
    }
    String name = named.startsWith("~/") ? home + named.substring(1) : named;
    return name.equals("/dev/null") ? Optional.empty() : Optional.of(read(name));
  }

  private static NixlConfigFile read(String name) {
    var file = new File(name);
    if (!file.isFile()) {
      String cause = file.exists() ? "it is not a regular file" : "it does not exist";
      return unusable(name, cause + ". Point " + VARIABLE + " at a TOML file, or unset it.");
    }
    if (file.length() > MAX_BYTES) {
      return unusable(name, "it is larger than " + MAX_BYTES + " bytes.");
    }
    try {
      // NIXL passes over a byte-order mark.
      return parse(name, Files.readString(file.toPath()).replaceFirst("^\ufeff", ""));
    } catch (CharacterCodingException e) {
      return unusable(name, "it is not UTF-8 text, which is all that NIXL reads. Save it so.");
    } catch (IOException | InvalidPathException e) {
      return unusable(name, "it cannot be read (" + e + ").");
    }
  }

  static NixlConfigFile parse(String name, String text) {
    TomlParseResult toml;
    try {
      toml = Toml.parse(text, TomlParseOptions.sourceless().withMaxNestingDepth(MAX_DEPTH));
    } catch (RuntimeException e) {
      // The parser can trip as it recovers from an error, and then gives no position.
      return unusable(name, "it is not valid TOML. Look for a {, [ or quote that is not closed.");
    }
    if (toml.hasErrors()) {
      // The parser's own message quotes the text, which may be a secret.
      return unusable(
          name,
          "it is not valid TOML at %s. Give each key once, as in NIXL_TELEMETRY_DIR = \"/a/folder\", with text in quotes."
              .formatted(toml.errors().get(0).position()));
    }
    Map<String, String> variables = new TreeMap<>();
    List<String> warnings = new ArrayList<>();
    for (Map.Entry<List<String>, Object> entry : toml.entryPathSet(/* includeTables= */ false)) {
      List<String> key = entry.getKey();
      if (key.size() == 1 && OURS.matcher(key.get(0)).matches()) {
        variables.put(key.get(0), text(entry.getValue()));
      } else {
        misplaced(name, toml, key).ifPresent(warnings::add);
      }
    }
    return new NixlConfigFile(name, /* usable= */ true, variables, warnings);
  }

  /** Says how to write a key that seems meant for telemetry, and that NIXL silently passes over. */
  private static Optional<String> misplaced(String name, TomlTable toml, List<String> key) {
    String dotted = String.join(".", key);
    Matcher meant = MEANT_FOR_US.matcher(dotted.toUpperCase(Locale.ROOT));
    if (!meant.matches()) {
      return Optional.empty();
    }
    String prefix = meant.group(1).equals("WEIR") ? "WEIR_" : "NIXL_TELEMETRY_";
    String variable = prefix + meant.group(2).replaceAll("[^A-Z0-9]", "_");
    String remedy =
        key.size() == 1
            ? "only exact names are read. Write " + variable + "."
            : "it is under the table [%s]. Write it as %s, above every table."
                .formatted(key.get(0), variable);
    return Optional.of(
        "NIXL and Weir ignore %s in %s (%s), because %s"
            .formatted(Text.quote(dotted), name, toml.inputPositionOf(key), remedy));
  }

  /** Returns a value as its variable would spell it. */
  private static String text(Object value) {
    if (value instanceof TomlArray array) {
      return array.toList().stream().map(NixlConfigFile::text).collect(joining(","));
    }
    if (value instanceof LocalTime duration) {
      return duration.toNanoOfDay() / 1000 + "us";
    }
    if (value instanceof Double real) {
      return Double.isFinite(real)
          ? BigDecimal.valueOf(real).stripTrailingZeros().toPlainString()
          : real.toString();
    }
    return value instanceof TomlTable ? "{a table}" : value.toString();
  }

  private static NixlConfigFile unusable(String name, String cause) {
    String warning =
        "Ignoring NIXL's settings file %s: %s Endpoints stay on loopback unless prometheus.local=no."
            .formatted(name, cause);
    return new NixlConfigFile(name, /* usable= */ false, Map.of(), List.of(warning));
  }
}
