package io.weir.core.internal.config;

import io.weir.spi.EventType;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Chooses events by the globs of {@code enabled.metrics}. */
public final class EventFilter {
  private EventFilter() {}

  /** Returns the events that any of the globs matches, or all of them if there is none. */
  public static Set<EventType> events(List<String> globs) {
    return Stream.of(EventType.values())
        .filter(event -> globs.isEmpty() || globs.stream().anyMatch(it -> matches(it, event)))
        .collect(Collectors.toUnmodifiableSet());
  }

  private static boolean matches(String glob, EventType event) {
    // NIXL's fnmatch also negates a set with ^. A run of stars would only make the JDK backtrack.
    String pattern = glob.toLowerCase(Locale.ROOT).replace("[^", "[!").replaceAll("\\*+", "*");
    try {
      return FileSystems.getDefault()
          .getPathMatcher("glob:" + pattern)
          .matches(Path.of(event.eventName()));
    } catch (PatternSyntaxException e) {
      return false; // The check of the settings names each glob that matches nothing.
    }
  }
}
