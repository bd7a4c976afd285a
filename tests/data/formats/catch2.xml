<?xml version="1.0" encoding="UTF-8"?>
<Catch name="oven">
  <Group name="oven">
    <TestCase name="dough" tags="[bench]" filename="c.cpp" line="5">
      <BenchmarkResults name="knead &lt;10> &amp; fold" samples="20" resamples="100" iterations="35" clockResolution="166.281" estimatedDuration="3.4111e+06">
        <!--All values in nano seconds-->
        <mean value="17519.8" lowerBound="340.683" upperBound="51877.9" ci="0.95"/>
        <standardDeviation value="74880.8" lowerBound="1.29446" upperBound="137431" ci="0.95"/>
        <outliers variance="0.949961" lowMild="3" lowSevere="0" highMild="1" highSevere="1"/>
      </BenchmarkResults>
      <Section name="large" filename="c.cpp" line="5">
        <BenchmarkResults name="knead" samples="20" resamples="100" iterations="1" clockResolution="166.281" estimatedDuration="5.21696e+06">
          <!--All values in nano seconds-->
          <mean value="42639.5" lowerBound="41824.1" upperBound="44849.2" ci="0.95"/>
          <standardDeviation value="3211.63" lowerBound="286.044" upperBound="5264.4" ci="0.95"/>
          <outliers variance="0.333131" lowMild="0" lowSevere="0" highMild="0" highSevere="3"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <BenchmarkResults name="knead &lt;10> &amp; fold" samples="20" resamples="100" iterations="29" clockResolution="166.281" estimatedDuration="3.44346e+06">
        <!--All values in nano seconds-->
        <mean value="365.019" lowerBound="338.502" upperBound="440.49" ci="0.95"/>
        <standardDeviation value="109.681" lowerBound="0.966949" upperBound="217.628" ci="0.95"/>
        <outliers variance="0.892991" lowMild="2" lowSevere="0" highMild="1" highSevere="2"/>
      </BenchmarkResults>
      <Section name="small" filename="c.cpp" line="5">
        <BenchmarkResults name="knead" samples="20" resamples="100" iterations="582" clockResolution="166.281" estimatedDuration="3.3174e+06">
          <!--All values in nano seconds-->
          <mean value="37.3417" lowerBound="37.2971" upperBound="37.4606" ci="0.95"/>
          <standardDeviation value="0.169692" lowerBound="0.037606" upperBound="0.341205" ci="0.95"/>
          <outliers variance="0.0475" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="oven" filename="c.cpp" line="6">
      <BenchmarkResults name="burn">
        <failed message="too hot"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <OverallResults successes="0" failures="0" expectedFailures="0"/>
    <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
  </Group>
  <OverallResults successes="0" failures="0" expectedFailures="0"/>
  <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
</Catch>
