package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Settings;
import io.weir.wire.SecretFile;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads the settings, and behind them OpenTelemetry's standard variables.
 *
 * <p>The SDK's autoconfiguration would run every customiser that the host has for its own SDK, and
 * sees only the process's environment. Its parser alone is internal, fails on a quoted value, and
 * takes the plus of a Base64 token for a space.
 */
record Variables(Settings settings, Signal signal, Consumer<String> warnings) {
  /** Text that is not blank, and where it was given. */
  record Value(String raw, String origin) {
    String text() {
      return Setting.clean(raw);
    }

    /** Refuses the value without showing it, since it may be a secret. */
    SettingException invalid(String cause) {
      return new SettingException("Invalid " + origin + ": " + cause + ".");
    }

    /** Parses {@code name=value,...} with percent-encoded values. */
    Map<String, String> pairs() {
      Map<String, String> pairs = new LinkedHashMap<>();
      int position = 0;
      for (String item : text().split("[,\\n]", -1)) {
        position++;
        String[] pair = Setting.clean(item).split("=", 2);
        if (item.matches("(?s).*" + STRAY_PERCENT + ".*")) {
          throw invalid("item " + position + " has a stray %; write it as %25");
        } else if (pair.length == 2 && !pair[0].isBlank()) {
          pairs.put(Setting.clean(pair[0]), percentDecoded(Setting.clean(pair[1])));
        } else if (!item.isBlank()) {
          throw invalid("item " + position + " is not name=value; write a comma in a value as %2C");
        }
      }
      return pairs;
    }
  }

  private static final String STRAY_PERCENT = "%(?!\\p{XDigit}{2})";
  private static final String OTLP = "OTEL_EXPORTER_OTLP_";

  Variables of(Signal other) {
    return new Variables(settings, other, warnings);
  }

  /** Returns whether it was given as a setting, so that its variable does not count. */
  boolean isSet(Option<?> option) {
    return settings.origin(option.setting()).isPresent();
  }

  /** Finds text for which no default is safe: the setting, or else the variable. */
  Optional<Value> find(Option<String> option) {
    String origin = option.setting() + " in " + settings.origin(option.setting()).orElse("");
    String text = settings.require(option.setting());
    return isSet(option) ? value(text, origin) : standard(option.variable());
  }

  /** Finds a file, unread. */
  @Nullable SecretFile file(Option<Optional<Path>> option) {
    return SecretFile.of(settings, option.setting())
        .or(
            () ->
                standard(option.variable())
                    .map(it -> new SecretFile(it.origin(), Path.of(it.text()))))
        .orElse(null);
  }

  /** Reads the setting, or else the variable. */
  <T> T get(Option<T> option) {
    return isSet(option) || standard(option.variable()).isEmpty()
        ? settings.get(option.setting())
        : parse(option.variable(), option.setting());
  }

  /** Reads a switch that has a variable and no setting. */
  boolean isOn(String variable) {
    return parse(variable, Setting.bool(propertyOf(variable), false, ""));
  }

  /** As the specification asks, a variable's bad value only warns. */
  private <T> T parse(String variable, Setting<T> setting) {
    try {
      return standard(variable)
          .map(value -> setting.parse(value.text(), value.origin()))
          .orElse(setting.defaultValue());
    } catch (SettingException e) {
      warn(e.getMessage() + " Using " + setting.defaultText() + ".");
      return setting.defaultValue();
    }
  }

  /** Finds a variable as given for this signal, or else for all. */
  Optional<Value> standard(String variable) {
    String general = variable.replace(prefixOf(signal), OTLP);
    return own(general).or(() -> exact(general, settings.environment()));
  }

  /** Finds the form of a general variable that is for this signal alone. */
  Optional<Value> own(String general) {
    return exact(general.replace(OTLP, prefixOf(signal)), settings.environment());
  }

  /** Finds the system property {@code otel.a.b}, or else the variable {@code OTEL_A_B}. */
  static Optional<Value> exact(String variable, Map<String, String> environment) {
    String property = propertyOf(variable);
    return value(System.getProperty(property, ""), "property " + property)
        .or(() -> value(environment.getOrDefault(variable, ""), variable));
  }

  /** Names the setting in a message, wherever that overrides the variable that it names. */
  String respell(String message) {
    String text = message;
    for (Option<?> option : Option.ALL) {
      text = isSet(option) ? text.replace(option.variable(), option.setting().name()) : text;
    }
    return text;
  }

  void warn(String message) {
    warnings.accept(message);
  }

  /** A plus stands for itself, as in Base64, and so does a percent sign that starts no escape. */
  static String percentDecoded(String text) {
    return URLDecoder.decode(text.replaceAll(STRAY_PERCENT, "%25").replace("+", "%2B"), UTF_8);
  }

  private static String prefixOf(Signal signal) {
    return OTLP + signal.name() + "_";
  }

  private static String propertyOf(String variable) {
    return variable.toLowerCase(Locale.ROOT).replace('_', '.');
  }

  private static Optional<Value> value(String text, String origin) {
    return Optional.of(new Value(text, origin)).filter(value -> !value.text().isEmpty());
  }
}
