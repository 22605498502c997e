<tlLogics>
    <tlLogic id="lights" type="static" programID="0" offset="0">
        <phase duration="24" state="GGGGr"/>
        <phase duration="4" state="yyyyr"/>
        <phase duration="2" state="rrrrr"/>
        <phase duration="12" state="rrrrG"/>
        <phase duration="8" state="rrrrr"/>
    </tlLogic>
</tlLogics>
