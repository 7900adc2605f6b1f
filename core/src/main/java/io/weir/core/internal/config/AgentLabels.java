package io.weir.core.internal.config;

import io.weir.spi.Labels;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** The labels that identify an agent. No two live agents in a JVM have the same. */
public final class AgentLabels {
  private static final int MAX_CONSTANT_LABELS = 32;
  // Not read from the table, or a new row would refuse a label that users already set. In any
  // other family that has a label of the same name, the family's own wins.
  private static final Set<String> RESERVED =
      Set.of(
          Labels.AGENT_NAME,
          Labels.HOSTNAME,
          Labels.PID,
          Labels.AGENT_INSTANCE,
          Labels.LE,
          Labels.STATUS,
          Labels.BACKEND,
          Labels.PEER,
          Labels.DIRECTION,
          Labels.EXPORTER,
          Labels.STATE);
  private static final Pattern NEXT_LABEL = Pattern.compile("^[^=]*+=[^\"'=]*[\\s;]\\w++\\s*+=");
  private static final Set<Labels> LIVE = ConcurrentHashMap.newKeySet();

  private AgentLabels() {}

  /**
   * Returns these labels, or for a namesake of a live agent, these and an instance number. Merging
   * the two would make their counters fall when one closes.
   */
  public static Labels claim(Labels wanted) {
    Labels labels = wanted;
    for (int instance = 1; !LIVE.add(labels); instance++) {
      labels = wanted.with(Labels.AGENT_INSTANCE, Integer.toString(instance));
    }
    return labels;
  }

  public static void release(Labels claimed) {
    LIVE.remove(claimed);
  }

  /** Parses the constant labels of a setting. */
  public static Labels parse(String text) {
    List<String> items = Setting.split(text);
    if (items.size() > MAX_CONSTANT_LABELS) {
      throw new IllegalArgumentException("it has more than " + MAX_CONSTANT_LABELS + " labels");
    }
    Labels labels = Labels.EMPTY;
    for (String item : items) {
      int equals = item.indexOf('=');
      if (equals < 0) {
        throw new IllegalArgumentException(
            Text.quote(item) + " has no equals sign, and a value cannot hold a comma");
      }
      String name = Setting.clean(item.substring(0, equals));
      String value = Setting.clean(item.substring(equals + 1));
      if (NEXT_LABEL.matcher(item).find()) {
        throw new IllegalArgumentException(
            Text.quote(item)
                + " looks like two labels; put a comma between them, or quote the value");
      }
      if (RESERVED.contains(name)) {
        throw new IllegalArgumentException("Weir sets the label " + name + " itself");
      }
      if (labels.get(name).isPresent()) {
        throw new IllegalArgumentException(name + " is given twice");
      }
      // Backends read an empty value as no label, so all exporters leave it out.
      labels = value.isEmpty() ? labels : labels.with(name, value);
    }
    return labels;
  }

  /** Returns what {@code gethostname} gives NIXL. The JDK's way may wait for DNS, so it is last. */
  public static String hostname() {
    try {
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      return Files.isReadable(kernel)
          ? Files.readAllLines(kernel).get(0)
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException | RuntimeException e) {
      return System.getenv().getOrDefault("HOSTNAME", "unknown");
    }
  }
}
