package io.weir.engine.spring;

import static java.util.stream.Collectors.joining;
import static org.springframework.core.env.StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
import static org.springframework.core.env.StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME;

import io.weir.core.Configuration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;

/**
 * Turns Spring's properties into Weir's settings, in Spring's order of precedence.
 *
 * <p>They are not bound to a class, because any plugin may declare more, and Weir names a misspelt
 * one where a binder would drop it.
 */
final class WeirProperties {
  private static final String PREFIX = "weir.";
  private static final Pattern LIST_ITEM = Pattern.compile("(.*)\\[\\d+]");
  private static final Pattern MAP_ENTRY =
      Pattern.compile(
          "(weir\\.(?:labels|otlp\\.headers|otlp\\.resource[.-]attributes))\\.?(?:\\[(.+)]|(?<=\\.)(.+))");

  private final ConfigurableEnvironment environment;
  // As everywhere in Spring, a later source replaces a list but adds to a map.
  private final Map<String, Map<String, String>> maps = new HashMap<>();

  private WeirProperties(ConfigurableEnvironment environment) {
    this.environment = environment;
  }

  /** Adds to a configuration that already has the variables and system properties. */
  static Configuration addTo(Configuration system, ConfigurableEnvironment environment) {
    var properties = new WeirProperties(environment);
    List<PropertySource<?>> weakestFirst = new ArrayList<>();
    environment.getPropertySources().forEach(weakestFirst::add);
    Collections.reverse(weakestFirst);

    Configuration configuration = system;
    boolean beatsSystem = false;
    for (PropertySource<?> source : weakestFirst) {
      String name = source.getName();
      if (name.equals(SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME)
          || name.equals(SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME)) {
        beatsSystem = true;
      } else if (source instanceof EnumerablePropertySource<?> enumerable) {
        Map<String, String> values = properties.in(enumerable);
        if (beatsSystem) {
          for (var value : values.entrySet()) {
            configuration = configuration.with(value.getKey(), value.getValue(), name);
          }
        } else {
          configuration = configuration.withFile(name, values);
        }
      }
    }
    return configuration;
  }

  /** Spring flattens YAML's lists and maps to a key for each item, and Weir wants commas. */
  private Map<String, String> in(EnumerablePropertySource<?> source) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String key : source.getPropertyNames()) {
      if (!key.startsWith(PREFIX)) {
        continue;
      }
      String value = environment.resolvePlaceholders(Objects.toString(source.getProperty(key), ""));
      Matcher item = LIST_ITEM.matcher(key);
      Matcher entry = MAP_ENTRY.matcher(key);
      if (item.matches()) {
        values.merge(item.group(1), value, (earlier, later) -> earlier + "," + later);
      } else if (entry.matches()) {
        var map = maps.computeIfAbsent(entry.group(1), unused -> new LinkedHashMap<>());
        map.put(
            Objects.requireNonNullElse(entry.group(2), entry.group(3)),
            key.startsWith("weir.otlp.") ? value.replace(",", "%2C") : value);
        values.put(
            entry.group(1),
            map.entrySet().stream()
                .map(each -> each.getKey() + "=" + each.getValue())
                .collect(joining(",")));
      } else {
        values.put(key, value);
      }
    }
    return values;
  }
}
