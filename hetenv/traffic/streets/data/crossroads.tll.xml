<tlLogics>
    <!-- All crossings are green together: otherwise SUMO lets those who wait at one jump to another. -->
    <tlLogic id="centre" type="static" programID="0" offset="0">
        <phase duration="16" state="gGgGGgrrrrrrgGgGGgrrrrrrrrrr"/>
        <phase duration="4" state="yyyyyyrrrrrryyyyyyrrrrrrrrrr"/>
        <phase duration="2" state="rrrrrrrrrrrrrrrrrrrrrrrrrrrr"/>
        <phase duration="14" state="rrrrrrgGgGGgrrrrrrgGgGGgrrrr"/>
        <phase duration="4" state="rrrrrryyyyyyrrrrrryyyyyyrrrr"/>
        <phase duration="3" state="rrrrrrrrrrrrrrrrrrrrrrrrrrrr"/>
        <phase duration="24" state="rrrrrrrrrrrrrrrrrrrrrrrrGGGG"/>
        <phase duration="11" state="rrrrrrrrrrrrrrrrrrrrrrrrrrrr"/>
    </tlLogic>
</tlLogics>
