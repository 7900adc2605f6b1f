package io.weir.testing;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Path;

/** A small or read-only file system, which lasts as long as the process that holds it. */
public record PrivateMount(Child holder, Path path) implements AutoCloseable {
  private static final String MOUNT =
      "unshare -rm sh -c 'mount -t tmpfs -o \"$1\" small \"$0\" && echo mounted $$ && exec cat'"
          + " \"$0\" \"$1\" || echo refused";

  /** Mounts one with options such as {@code size=64m}, or skips the test if that is not allowed. */
  public static PrivateMount at(Path point, String options) throws IOException {
    Child holder = Child.start(Child.command("sh", "-c", MOUNT, point.toString(), options));
    String pid = holder.awaitOutput("mounted (\\d+)\n|refused").group(1);
    if (pid == null) {
      try (holder) {
        abort("A private mount is not allowed here: " + holder.err());
      }
    }
    return new PrivateMount(holder, Path.of("/proc/" + pid + "/root" + point.toRealPath()));
  }

  @Override
  public void close() throws IOException {
    holder.close();
  }
}
