package io.weir.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The tap's libraries, as the {@code native/tap} module built them. Where it could not, asking for
 * one skips the calling test, or fails it under CI=true.
 */
public final class Tap {
  private Tap() {}

  /** Returns the tap itself. */
  public static Path library() {
    return built("libweir_tap.so");
  }

  /** Returns the second library, which sees UCX's transports. */
  public static Path transports() {
    return built("libweir_tap_ucx.so");
  }

  /** Makes a command run under both libraries, with its files in this folder. */
  public static ProcessBuilder preload(ProcessBuilder command, Path folder) {
    command.environment().put("LD_PRELOAD", library() + ":" + transports());
    command.environment().put("WEIR_TAP_DIR", folder.toString());
    return command;
  }

  private static Path built(String name) {
    return Tool.require(
        Optional.of(Project.file("native/tap/target/lib/" + name)).filter(Files::isRegularFile),
        name + " is missing; run native/tap/build on Linux, with a C compiler");
  }
}
