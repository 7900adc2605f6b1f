package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import java.net.URLDecoder;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Reads OpenTelemetry's standard variables. The SDK's autoconfiguration would run every customiser
 * that the host has for its own SDK, and sees only the process's environment. Its parser alone is
 * internal, fails on a quoted value, and takes the plus of a Base64 token for a space.
 */
final class Variables {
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
        if (pair.length == 2 && !pair[0].isBlank()) {
          pairs.put(Setting.clean(pair[0]), decode(Setting.clean(pair[1]), position));
        } else if (!item.isBlank()) {
          throw invalid("item " + position + " is not name=value; write a comma in a value as %2C");
        }
      }
      return pairs;
    }

    private String decode(String value, int position) {
      try {
        // A plus is itself here, as in Base64; only a form spells a space that way.
        return URLDecoder.decode(value.replace("+", "%2B"), UTF_8);
      } catch (IllegalArgumentException e) {
        throw invalid("item " + position + " has a stray %; write it as %25");
      }
    }
  }

  private static final String OTLP = "otel.exporter.otlp.";

  private final Map<String, String> environment;
  private final UnaryOperator<String> properties;
  private final Consumer<String> warnings;

  /** Takes a function that gives a system property, or empty text. */
  Variables(
      Map<String, String> environment,
      UnaryOperator<String> properties,
      Consumer<String> warnings) {
    this.environment = environment;
    this.properties = properties;
    this.warnings = warnings;
  }

  /** Finds the property {@code otel.a.b}, or else the variable {@code OTEL_A_B}. */
  Optional<Value> find(String name) {
    String variable = name.toUpperCase(Locale.ROOT).replace('.', '_');
    return value(properties.apply(name), "property " + name)
        .or(() -> value(environment.getOrDefault(variable, ""), variable));
  }

  /** Finds an exporter option as given for metrics. */
  Optional<Value> forMetrics(String option) {
    return find(OTLP + "metrics." + option);
  }

  /** Finds an exporter option as given for metrics, or else for all signals. */
  Optional<Value> option(String option) {
    return forMetrics(option).or(() -> find(OTLP + option));
  }

  /** Reads a setting named as its property; as the specification asks, a bad value only warns. */
  <T> T get(Setting<T> setting) {
    String name = setting.name();
    Optional<Value> value =
        name.startsWith(OTLP) ? option(name.substring(OTLP.length())) : find(name);
    try {
      return value.map(v -> setting.parse(v.text(), v.origin())).orElse(setting.defaultValue());
    } catch (SettingException e) {
      warn(e.getMessage() + " Using " + setting.defaultText() + ".");
      return setting.defaultValue();
    }
  }

  void warn(String message) {
    warnings.accept(message);
  }

  private static Optional<Value> value(String text, String origin) {
    return Optional.of(new Value(text, origin)).filter(value -> !value.text().isEmpty());
  }
}
