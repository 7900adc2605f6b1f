package io.weir.spi;

import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * An immutable set of labels, sorted by name. Values are any text, made {@linkplain Text#wellFormed
 * well formed}.
 */
public final class Labels {
  public static final String AGENT_NAME = "agent_name";
  public static final String HOSTNAME = "hostname";
  public static final String STATUS = "status";
  public static final String BACKEND = "backend";
  public static final String PEER = "peer";
  public static final String DIRECTION = "direction";
  public static final String EXPORTER = "exporter";
  public static final String STATE = "state";
  public static final String PID = "pid";
  public static final String AGENT_INSTANCE = "agent_instance";
  public static final String LOCAL_RANK = "local_rank";
  public static final String FOLDER = "folder";
  public static final String CAUSE = "cause";
  public static final String FAULT = "fault";
  public static final String SIDE = "side";
  public static final String TRANSPORTS = "transports";
  public static final String TITLE = "title";
  public static final String PART = "part";
  public static final String OPERATION = "operation";
  public static final String KIND = "kind";
  public static final String HOW = "how";
  public static final String SETTING = "setting";
  public static final String VALUE = "value";
  public static final String ENGINE = "engine";
  public static final String FINDING = "finding";
  public static final String CULPRIT = "culprit";

  /** The value that stands for every value past a limit on series. */
  public static final String OTHER = "other";

  /**
   * The {@value #AGENT_NAME} under which a collector sums the tapped agents that have left its
   * snapshots. An earlier snapshot may have shown any part of that sum under their own names.
   */
  public static final String EARLIER_AGENTS = "(earlier)";

  /** The upper bound of a flattened histogram's bucket; see {@link Histogram#boundLabel}. */
  public static final String LE = "le";

  public static final Labels EMPTY = new Labels(new String[0]);

  // Name, value, name, value, ...
  private final String[] pairs;
  private final int hash;

  private Labels(String[] pairs) {
    this.pairs = pairs;
    this.hash = Arrays.hashCode(pairs);
  }

  /** Returns one label. */
  public static Labels of(String name, String value) {
    return EMPTY.with(name, value);
  }

  /**
   * Returns these labels with one more, or with a new value for one of them.
   *
   * @throws IllegalArgumentException if some backend would refuse the name
   */
  public Labels with(String name, String value) {
    if (!isName(name)) {
      throw new IllegalArgumentException(
          Text.quote(name)
              + " is not a label name; use ASCII letters, digits and underscores,"
              + " and start with neither a digit nor two underscores");
    }
    return put(name, Text.wellFormed(Objects.requireNonNull(value, name)));
  }

  /** Returns the union of both sets; where both have a name, {@code other} wins. */
  public Labels with(Labels other) {
    Labels union = this;
    for (int i = 0; i < other.size(); i++) {
      union = union.put(other.name(i), other.value(i));
    }
    return union;
  }

  /** Returns only the labels of some names. */
  public Labels filter(Predicate<String> names) {
    String[] kept = new String[pairs.length];
    int length = 0;
    for (int i = 0; i < size(); i++) {
      if (names.test(name(i))) {
        kept[length++] = name(i);
        kept[length++] = value(i);
      }
    }
    return length == pairs.length ? this : new Labels(Arrays.copyOf(kept, length));
  }

  /** Each snapshot makes thousands of labels, and a pattern would cost more than all the rest. */
  private static boolean isName(String name) {
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if (c > 'z' || !(c == '_' || Character.isLetter(c) || (i > 0 && Character.isDigit(c)))) {
        return false;
      }
    }
    return !name.isEmpty() && !name.startsWith("__");
  }

  private Labels put(String name, String value) {
    int at = 0;
    while (at < pairs.length && pairs[at].compareTo(name) < 0) {
      at += 2;
    }
    int rest = at < pairs.length && pairs[at].equals(name) ? at + 2 : at;
    String[] copy = Arrays.copyOf(pairs, at + 2 + pairs.length - rest);
    copy[at] = name;
    copy[at + 1] = value;
    System.arraycopy(pairs, rest, copy, at + 2, pairs.length - rest);
    return new Labels(copy);
  }

  /** Returns the number of labels. */
  public int size() {
    return pairs.length / 2;
  }

  /** Returns the name at this position. */
  public String name(int index) {
    return pairs[2 * index];
  }

  /** Returns the value at this position. */
  public String value(int index) {
    return pairs[2 * index + 1];
  }

  /** Returns the value of the label of this name. */
  public Optional<String> get(String name) {
    for (int i = 0; i < size(); i++) {
      if (name(i).equals(name)) {
        return Optional.of(value(i));
      }
    }
    return Optional.empty();
  }

  /** Returns whether every label of {@code other} is here with the same value. */
  public boolean containsAll(Labels other) {
    for (int i = 0; i < other.size(); i++) {
      if (!other.value(i).equals(get(other.name(i)).orElse(null))) {
        return false;
      }
    }
    return true;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Labels that && hash == that.hash && Arrays.equals(pairs, that.pairs);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    var text = new StringJoiner(",", "{", "}");
    for (int i = 0; i < size(); i++) {
      text.add(name(i) + "=" + Text.quote(value(i)));
    }
    return text.toString();
  }
}
