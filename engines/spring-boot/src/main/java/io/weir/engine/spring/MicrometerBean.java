package io.weir.engine.spring;

import io.weir.core.Telemetry;
import io.weir.exporter.micrometer.WeirMetrics;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;

@ConditionalOnClass(name = "io.micrometer.core.instrument.binder.MeterBinder")
final class MicrometerBean {
  @Bean
  @ConditionalOnMissingBean
  @ConditionalOnSingleCandidate(Telemetry.class)
  WeirMetrics weirMetrics(Telemetry telemetry) {
    return new WeirMetrics(telemetry);
  }
}
