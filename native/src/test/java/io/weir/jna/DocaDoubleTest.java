package io.weir.jna;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import io.weir.testing.DocaDouble;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The exporter's tests mean something only if the double notices a broken rule. */
class DocaDoubleTest {
  private static final long NOW = 1_800_000_000_000_000L;

  private final Arena arena = new Arena();
  private NativeLibrary controls;
  private Pointer out;
  private long schema;
  private long source;
  private long labelSet;

  @BeforeEach
  void start(@TempDir Path dataRoot) throws IOException {
    Path file = DocaDouble.release("3.6.0");
    DocaLibrary library = DocaLibrary.load(Optional.of(file));
    library.bind();
    controls = NativeLibrary.getInstance(file.toString());
    out = arena.allocate(Long.BYTES);
    call("schema_init", arena.string("schema"), out);
    schema = out.getLong(0);
    library.set("schema_set_buf_data_root", schema, arena.string(dataRoot.toString()));
    call("schema_start", schema);
    call("source_create", schema, out);
    source = out.getLong(0);
    library.set("source_set_id", source, arena.string("id"));
    library.set("source_set_tag", source, arena.string("tag"));
    call("source_start", source);
    call("metrics_create_context", source);
    call("metrics_add_label_names", source, arena.array(List.of("label")), 1L, out);
    labelSet = out.getLong(0);
    assertThat(violation()).isEmpty();
  }

  @AfterEach
  void stop() {
    if (schema != 0) {
      call("metrics_destroy_context", source);
      call("source_destroy", source);
      call("schema_destroy", schema);
      arena.free();
      violation();
    }
  }

  @Test
  void refusesTheWrongOrder() {
    assertRefused(call("schema_destroy", schema), "source is still live");
    assertRefused(call("source_destroy", source), "context is still live");
    assertRefused(call("schema_start", schema), "started");
  }

  @Test
  void refusesASecondContext() {
    assertRefused(call("metrics_create_context", source), "already has");
    assertRefused(call("schema_init", arena.string("second"), out), "already has");
  }

  @Test
  void refusesUseAfterDestroy() {
    call("metrics_destroy_context", source);
    assertRefused(count("a", NOW), "no metrics context");

    call("source_destroy", source);
    assertRefused(call("source_flush", source), "destroyed");
  }

  @Test
  void refusesASecondValueOrTimestampInOneCycle() {
    assertThat(count("a", NOW)).isZero();

    assertRefused(count("a", NOW), "two values");
    assertRefused(count("b", NOW + 1), "two timestamps");
    assertRefused(count("b", NOW / 1000), "microseconds");
  }

  @Test
  void noticesThatALabelValueChangedAfterTheCall() {
    count("value", NOW);
    arena.string("value").setByte(0, (byte) 'V');
    Doca.metrics_flush(source);

    assertThat(violation()).contains("freed or changed");
  }

  @Test
  void refusesOverlappingCalls() throws InterruptedException {
    controls.getFunction("double_block").invokeVoid(new Object[] {"metrics_flush", 1});
    var flushing = new Thread(() -> Doca.metrics_flush(source));
    flushing.start();
    Object[] flush = {"metrics_flush"};
    await()
        .atMost(Duration.ofMinutes(2))
        .until(() -> controls.getFunction("double_calls").invokeLong(flush) == 1);

    // Taking the violation also lets the flush go.
    assertRefused(count("a", NOW), "overlaps");
    flushing.join();
  }

  private int call(String function, Object... arguments) {
    return controls.getFunction(Doca.PREFIX + function).invokeInt(arguments);
  }

  private int count(String labelValue, long micros) {
    Pointer values = arena.array(List.of(labelValue));
    return Doca.metrics_add_counter(source, micros, arena.string("laps"), 1, labelSet, values);
  }

  private void assertRefused(int result, String rule) {
    assertThat(violation()).contains(rule);
    assertThat(result).isNotEqualTo(Doca.SUCCESS);
  }

  private String violation() {
    return controls.getFunction("double_reset").invokeString(new Object[0], false);
  }
}
